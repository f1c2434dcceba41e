add_library(xp_text STATIC text.c)

# Globs, units and suggestions, which xray-trace uses too.
add_library(xp_syntax STATIC cxx_name.c glob.c suggest.c units.c)
target_link_libraries(xp_syntax PUBLIC xp_text)

# xp_hidden_archive(TARGET PATH) offers a static library whose symbols never reach the host.
function(xp_hidden_archive target path)
  cmake_path(GET path FILENAME name)
  add_library(${target} INTERFACE)
  target_link_libraries(${target} INTERFACE "${path}")
  target_link_options(${target} INTERFACE "LINKER:--exclude-libs,${name}")
endfunction()

find_library(XP_BSD_ARCHIVE libbsd.a REQUIRED)
xp_hidden_archive(xp_bsd "${XP_BSD_ARCHIVE}")

add_library(xp_options STATIC option_lexer.c option_parser.c option_table.c option_value.c options.c)
target_link_libraries(xp_options PUBLIC xp_syntax xp_sys xp_bsd)

find_library(XP_IBERTY_ARCHIVE libiberty.a)
find_path(XP_IBERTY_HEADERS libiberty/demangle.h)
if(XP_IBERTY_ARCHIVE AND XP_IBERTY_HEADERS)
  xp_hidden_archive(xp_iberty "${XP_IBERTY_ARCHIVE}")
  add_library(xp_demangler STATIC demangler.c)
  target_link_libraries(xp_demangler PUBLIC xp_iberty)
else()
  message(WARNING "libiberty was not found: filter= and exclude= will match raw symbols only")
  add_library(xp_demangler STATIC no_demangler.c)
endif()

add_library(xp_selection STATIC selection.c)
target_link_libraries(xp_selection PUBLIC xp_options xp_demangler)
