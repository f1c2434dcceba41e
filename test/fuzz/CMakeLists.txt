# xp_fuzz_target(NAME RUNS LIBRARY...) builds NAME_fuzz.c into the test fuzz.NAME, which tries RUNS
# inputs (see run.sh). Without XP_FUZZ the source only joins the compilation database, for the linter.
function(xp_fuzz_target name runs)
  if(XP_FUZZ)
    add_executable(${name}_fuzz ${name}_fuzz.c)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz.${name}
             COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${name} "${CMAKE_CURRENT_BINARY_DIR}" ${runs})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 0)
  else()
    add_library(${name}_fuzz OBJECT EXCLUDE_FROM_ALL ${name}_fuzz.c)
  endif()
  target_compile_options(${name}_fuzz PRIVATE -Wno-missing-prototypes)
  target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
endfunction()

xp_fuzz_target(options 6000 xp_options)
xp_fuzz_target(control 500000 xp_control_protocol)
xp_fuzz_target(elf 15000 xp_map)
if(XP_BUILD_CLI)
  xp_fuzz_target(llvm 4000 xp_llvm_read)
  xp_fuzz_target(name 10000 xp_cli)
endif()
xp_fuzz_target(trace 1500 xp_logfmt)
