# Run by CPack on the staged files: Debian's conventions, where they differ from a plain install.
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")

file(RENAME "${share}/doc/xray_preload" "${share}/doc/${CPACK_PACKAGE_NAME}")
file(RENAME "${share}/doc/${CPACK_PACKAGE_NAME}/LICENSE"
     "${share}/doc/${CPACK_PACKAGE_NAME}/copyright")

if(EXISTS "${share}/man")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
  execute_process(COMMAND gzip -9nr "${share}/man" COMMAND_ERROR_IS_FATAL ANY)
endif()
