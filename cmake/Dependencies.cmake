# Everything is header-only, or linked statically where it can be, so that the programs run on GPU hosts that have none of it.
# scripts/setup installs these on Debian and Ubuntu.
find_package(Threads REQUIRED)

# NAME=PATH for each library whose code ends up in perdix's files. Notices.cmake finds its licence by that path.
set(perdix_third_party "")

# perdix_find(NAME DEBIAN_PACKAGE) is for a library that comes with CMake's files.
macro(perdix_find name package)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    perdix_lacks("${name} was not found" ${package})
  endif()
  list(APPEND perdix_third_party "${name}=${${name}_DIR}")
endmacro()

# perdix_import(NAME DEBIAN_PACKAGE HEADER [LIBRARIES...]) defines perdix_NAME from the first of LIBRARIES that exists.
function(perdix_import name package header)
  find_path(PERDIX_${name}_INCLUDE ${header})
  add_library(perdix_${name} INTERFACE IMPORTED)
  if(ARGN)
    find_library(PERDIX_${name}_LIBRARY NAMES ${ARGN})
  endif()
  if(NOT PERDIX_${name}_INCLUDE OR (ARGN AND NOT PERDIX_${name}_LIBRARY))
    perdix_lacks("${name} was not found" ${package})
    return()
  endif()
  target_include_directories(perdix_${name} INTERFACE "${PERDIX_${name}_INCLUDE}")
  target_link_libraries(perdix_${name} INTERFACE ${PERDIX_${name}_LIBRARY})
  get_filename_component(folder "${PERDIX_${name}_LIBRARY}" DIRECTORY)
  if(PERDIX_${name}_LIBRARY MATCHES "\\.so$" AND NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    # As in a conda environment, where the installed programs would not find it.
    set(CMAKE_INSTALL_RPATH ${CMAKE_INSTALL_RPATH} "${folder}" PARENT_SCOPE)
  endif()
  set(perdix_third_party ${perdix_third_party} "${name}=${PERDIX_${name}_INCLUDE}/${header}" PARENT_SCOPE)
endfunction()

perdix_find(fmt libfmt-dev)
perdix_find(CLI11 libcli11-dev)
perdix_find(nlohmann_json nlohmann-json3-dev)

perdix_import(libuv libuv1-dev uv.h libuv_a.a libuv.a uv)
target_link_libraries(perdix_libuv INTERFACE Threads::Threads ${CMAKE_DL_LIBS} rt)

perdix_import(utf8proc libutf8proc-dev utf8proc.h libutf8proc.a utf8proc)

perdix_import(cereal libcereal-dev cereal/cereal.hpp)

perdix_import(tomlplusplus libtomlplusplus-dev toml++/toml.h)
target_compile_definitions(perdix_tomlplusplus INTERFACE TOML_HEADER_ONLY=1 TOML_ENABLE_FORMATTERS=0)

perdix_import(xxhash libxxhash-dev xxhash.h)
target_compile_definitions(perdix_xxhash INTERFACE XXH_INLINE_ALL)

perdix_import(zstd libzstd-dev zstd.h libzstd.a zstd)
target_link_libraries(perdix_zstd INTERFACE Threads::Threads)

perdix_import(lz4 liblz4-dev lz4.h liblz4.a lz4)

# libelf can unpack sections, and so needs zlib, and in later versions zstd.
perdix_import(zlib zlib1g-dev zlib.h libz.a z)
perdix_import(libelf libelf-dev libelf.h libelf.a elf)
target_link_libraries(perdix_libelf INTERFACE perdix_zlib perdix_zstd)

perdix_import(spdlog libspdlog-dev spdlog/spdlog.h)
target_compile_definitions(perdix_spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
target_link_libraries(perdix_spdlog INTERFACE fmt::fmt-header-only Threads::Threads)

# Since 2023 RE2 needs dozens of Abseil's libraries, which only its pkg-config file lists.
perdix_import(re2 libre2-dev re2/re2.h libre2.a re2)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(PERDIX_RE2 QUIET re2)
endif()
foreach(library IN LISTS PERDIX_RE2_STATIC_LIBRARIES)
  if(library MATCHES "^(absl_|icu)")
    find_library(PERDIX_${library}_LIBRARY NAMES lib${library}.a ${library}
                 HINTS ${PERDIX_RE2_STATIC_LIBRARY_DIRS} REQUIRED)
    target_link_libraries(perdix_re2 INTERFACE "${PERDIX_${library}_LIBRARY}")
    string(REGEX REPLACE "^(absl|icu).*" "\\1" family ${library})
    if(NOT perdix_third_party MATCHES ";${family}=")
      list(APPEND perdix_third_party "${family}=${PERDIX_${library}_LIBRARY}")
    endif()
  elseif(NOT library STREQUAL "re2")
    target_link_libraries(perdix_re2 INTERFACE ${library})
  endif()
endforeach()
target_link_libraries(perdix_re2 INTERFACE Threads::Threads)
