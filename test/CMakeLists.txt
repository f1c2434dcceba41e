# A missing test tool never fails the build: its tests are reported as skipped, with the reason.
function(xp_skip_tests name missing)
  message(STATUS "Skipping the ${name} tests: ${missing} is missing (\"./dev test\" installs it)")
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "SKIPPED: ${missing} is missing")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
endfunction()

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  xp_skip_tests(emulated qemu-user)
  return()
endif()

pkg_check_modules(CHECK IMPORTED_TARGET check)
if(CHECK_FOUND)
  add_subdirectory(unit)
else()
  xp_skip_tests(unit Check)
endif()

add_subdirectory(e2e)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(fuzz)
endif()
