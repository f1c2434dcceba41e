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

add_library(xp_options STATIC
  options/lexer.c options/parser.c options/table.c options/value.c options.c)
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

add_library(xp_control_protocol STATIC control/protocol.c)

# These can run between a sled and xp_cpu_call.
set(before_vectors_are_saved events.c gate.c lock.c process.c signals.c strings.c thread.c)
set_source_files_properties(${before_vectors_are_saved} session.c clock.c modules.c wishes.c
                            modes/stopwatch.c llvm_api/handlers.c llvm_api/objects.c
                            PROPERTIES COMPILE_OPTIONS "${XP_GENERAL_REGISTERS}")
set_property(SOURCE strings.c APPEND PROPERTY COMPILE_OPTIONS -ffreestanding -fno-builtin)

add_custom_command(
  OUTPUT exports.map
  COMMAND ${CMAKE_C_COMPILER} -E -P -x c -I "${PROJECT_SOURCE_DIR}"
          "${CMAKE_CURRENT_SOURCE_DIR}/exports.map.in" -o exports.map
  DEPENDS exports.map.in ../trampolines/forwarded.h
  VERBATIM)

add_library(xray_preload SHARED exports.map ${before_vectors_are_saved}
  block.c
  clock.c
  control/control.c
  control/program_requests.c
  control/reply.c
  control/server.c
  control/steering.c
  descriptor.c
  family.c
  fork.c
  jumps.c
  libc_calls.c
  libunwind_loader.c
  loaded.c
  machine_hooks.c
  modules.c
  open_frames.c
  output.c
  process_chunk.c
  readable.c
  say.c
  session.c
  stack_bounds.c
  start.c
  storage.c
  stream.c
  stream_life.c
  stream_sink.c
  symbols.c
  trace_path.c
  unwinder.c
  wishes.c
)
target_link_libraries(xray_preload PRIVATE xp_trampolines xp_patcher xp_selection xp_control_protocol)
target_sources(xray_preload PRIVATE
  llvm/basic_sink.c llvm/calls.c llvm/fdr_ring.c llvm/fdr_sink.c llvm/log_file.c llvm/modes.c
  llvm/profile_store.c llvm/profiling_sink.c llvm/shortcut.c)
target_link_libraries(xray_preload PRIVATE xp_llvm_encode xp_machine)
target_sources(xray_preload PRIVATE
  modes/budget.c modes/census.c modes/long_calls.c
  modes/muting.c modes/path_tree.c modes/profile.c modes/ring.c
  modes/short_calls.c modes/snapshot.c modes/stopwatch.c modes/thinning.c modes/trigger.c)
target_sources(xray_preload PRIVATE
  llvm_api/builtin_modes.c llvm_api/event_types.c llvm_api/handlers.c llvm_api/logging.c
  llvm_api/objects.c llvm_api/patching.c llvm_api/premain.c llvm_api/takeover.c)
# On Arm the stack protector's guard would make the loader a second dependency.
target_compile_options(xray_preload PRIVATE -fno-stack-protector -U_FORTIFY_SOURCE)
target_link_options(xray_preload PRIVATE -static-libgcc
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map"
  "LINKER:--gc-sections,--as-needed,-z,now,-z,nodelete,-z,defs,-z,noexecstack"
  # One mapping in place of three shortens the start of every process.
  "LINKER:-z,noseparate-code")
set_target_properties(xray_preload PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINK_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/exports.map")
