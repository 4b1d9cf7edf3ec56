# Everything is header-only or linked statically, so that the programs run on GPU hosts that have none of it.
# scripts/setup installs these on Debian and Ubuntu.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# perdix_import(NAME HEADER [LIBRARIES...]) defines perdix_NAME from the first of LIBRARIES that exists.
function(perdix_import name header)
  find_path(PERDIX_${name}_INCLUDE ${header} REQUIRED)
  add_library(perdix_${name} INTERFACE IMPORTED)
  target_include_directories(perdix_${name} INTERFACE "${PERDIX_${name}_INCLUDE}")
  if(ARGN)
    find_library(PERDIX_${name}_LIBRARY NAMES ${ARGN} REQUIRED)
    target_link_libraries(perdix_${name} INTERFACE "${PERDIX_${name}_LIBRARY}")
  endif()
endfunction()

perdix_import(libuv uv.h libuv_a.a libuv.a uv)
target_link_libraries(perdix_libuv INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

perdix_import(utf8proc utf8proc.h libutf8proc.a utf8proc)

perdix_import(libvterm vterm.h libvterm.a vterm)

perdix_import(xxhash xxhash.h)
target_compile_definitions(perdix_xxhash INTERFACE XXH_INLINE_ALL)

perdix_import(spdlog spdlog/spdlog.h)
target_compile_definitions(perdix_spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
target_link_libraries(perdix_spdlog INTERFACE fmt::fmt-header-only Threads::Threads)
