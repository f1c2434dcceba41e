add_library(xp_unit_main OBJECT main.c)
target_link_libraries(xp_unit_main PUBLIC PkgConfig::CHECK)

# xp_unit_test(NAME LIBRARY...) builds NAME_test.c into the test unit.NAME.
function(xp_unit_test name)
  add_executable(${name}_test ${name}_test.c)
  target_link_libraries(${name}_test PRIVATE xp_unit_main ${ARGN})
  add_test(NAME unit.${name} COMMAND ${name}_test)
  set_tests_properties(unit.${name} PROPERTIES LABELS unit SKIP_RETURN_CODE 77)
endfunction()

xp_unit_test(glob xp_syntax)
xp_unit_test(options xp_options)
xp_unit_test(selection xp_selection)
xp_unit_test(units xp_syntax)
xp_unit_test(text xp_text)

add_library(xp_trace_kit STATIC trace_kit.c random_run.c)
target_link_libraries(xp_trace_kit PUBLIC xp_logfmt PkgConfig::CHECK)
xp_unit_test(property xp_trace_kit)
xp_unit_test(reader xp_trace_kit)
xp_unit_test(replay xp_trace_kit)
