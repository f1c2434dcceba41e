find_package(ZLIB REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
find_library(IBERTY_LIBRARY NAMES iberty REQUIRED)

# Everything but main(), so that tests can link it too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS "*.c")
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
set(commands ${sources})
list(FILTER commands INCLUDE REGEX "/cli/commands/[^/]*$")
list(FILTER sources EXCLUDE REGEX "/cli/commands/[^/]*$")
add_library(xp_cli STATIC ${sources})
target_link_libraries(xp_cli PUBLIC xp_logfmt xp_syntax PkgConfig::LIBDW ZLIB::ZLIB "${IBERTY_LIBRARY}" m)

target_link_libraries(xp_cli PUBLIC xp_options)

add_executable(xray-trace main.c ${commands})
target_link_libraries(xray-trace PRIVATE xp_cli)
set_target_properties(xray-trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
