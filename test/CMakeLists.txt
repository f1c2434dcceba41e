pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_subdirectory(unit)
