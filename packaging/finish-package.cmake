# CPack runs this on the files that it is about to pack.
set(stage "${CPACK_TEMPORARY_DIRECTORY}")

file(GLOB_RECURSE notices "${stage}/THIRD-PARTY-NOTICES")
file(STRINGS "${notices}" missing REGEX "^NO LICENCE WAS FOUND")
if(missing)
  message(FATAL_ERROR "perdix: a package must hold the licences of the code in it, but: ${missing}")
endif()

if(CPACK_GENERATOR STREQUAL "DEB")
  # Debian's own places and forms.
  set(share "${stage}/perdix${CPACK_PACKAGING_INSTALL_PREFIX}/share")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
  file(COPY_FILE "${share}/doc/perdix/LICENSE" "${share}/doc/perdix/copyright")
  execute_process(COMMAND gzip -9nr "${share}/man" COMMAND_ERROR_IS_FATAL ANY)
endif()
