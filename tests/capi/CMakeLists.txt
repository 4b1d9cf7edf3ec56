enable_language(C)

function(perdix_c_program name source)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE perdix::c)
  target_compile_options(${name} PRIVATE -Wall -Wextra -pedantic $<$<BOOL:${PERDIX_WERROR}>:-Werror>)
  # A sanitized library needs the runtime of the compiler that built it.
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX UNITY_BUILD OFF
                                           RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_dependencies(${name} perdix)
endfunction()

perdix_c_program(capi-client client.c)

set(guide "${PROJECT_SOURCE_DIR}/docs/c-api.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${guide}")
file(READ "${guide}" text)
string(REGEX MATCH "```c\n([^`]*)```" text "${text}")
file(CONFIGURE OUTPUT example.c CONTENT "@CMAKE_MATCH_1@" @ONLY)
perdix_c_program(capi-example "${CMAKE_CURRENT_BINARY_DIR}/example.c")

perdix_script_tests(capi)

# Python's tests compile it themselves. This target is never built: it gives scripts/lint its flags.
add_library(perdix_old_driver OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/python/tests/old_driver.c")
set_target_properties(perdix_old_driver PROPERTIES UNITY_BUILD OFF)
