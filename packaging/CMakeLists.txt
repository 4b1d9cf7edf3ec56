# What `cmake --install` and CPack give. Nothing that is installed holds its own prefix, so all of it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME perdix)
set(data "${CMAKE_INSTALL_DATADIR}")
set(documents "${CMAKE_INSTALL_DATAROOTDIR}/doc/perdix")

set(programs perdix perdixd)
install(TARGETS ${programs})
if(TARGET perdix-bridge)
  install(TARGETS perdix-bridge COMPONENT bridge)
  list(APPEND programs perdix-bridge)
endif()

if(TARGET perdix_preload)
  # Where perdix looks for them, whatever the system calls its folder for libraries.
  cmake_path(SET preloaded NORMALIZE "${CMAKE_INSTALL_BINDIR}/../lib/perdix")
  install(TARGETS perdix_preload perdix_capture LIBRARY DESTINATION "${preloaded}")
endif()

# Builds all that is installed, and nothing else.
add_custom_target(perdix_installed ALL DEPENDS perdix.1 perdixd.1)
add_dependencies(perdix_installed ${programs} perdix_c perdix_notices)

include(Libraries.cmake)

foreach(program perdix perdixd)
  add_custom_command(OUTPUT ${program}.1
    COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/make-manual" $<TARGET_FILE:${program}> ${program}.1
    DEPENDS ${program} make-manual manual.awk manual.roff VERBATIM)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${program}.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endforeach()

install(FILES ../completions/perdix.bash DESTINATION "${data}/bash-completion/completions" RENAME perdix)
install(FILES ../completions/_perdix DESTINATION "${data}/zsh/site-functions")
install(PROGRAMS ../perdix.tmux DESTINATION "${data}/perdix")

# Of systemd's folders for user units, this is the one that it reads under /usr, /usr/local and ~/.local alike.
file(RELATIVE_PATH bin_from_unit "${CMAKE_INSTALL_FULL_DATADIR}/systemd/user" "${CMAKE_INSTALL_FULL_BINDIR}")
configure_file(perdixd.service.in perdixd.service @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/perdixd.service" DESTINATION "${data}/systemd/user")

install(FILES ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE ../README.md DESTINATION "${documents}")
install(DIRECTORY ../docs DESTINATION "${documents}")
# The manual links to notes that lie beside the code, so they are installed at the same relative paths.
file(GLOB notes RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src/*/*.md")
foreach(note ${notes} bench/README.md daemon/README.md packaging/README.md tests/README.md)
  cmake_path(GET note PARENT_PATH folder)
  install(FILES "../${note}" DESTINATION "${documents}/${folder}")
endforeach()
install(FILES "${perdix_notices}" DESTINATION "${documents}")

if(PROJECT_IS_TOP_LEVEL)
  include(Packages.cmake)
endif()
