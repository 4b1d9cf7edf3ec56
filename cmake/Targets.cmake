# What every user of the public headers needs.
add_library(perdix_headers INTERFACE)
target_include_directories(perdix_headers INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_compile_features(perdix_headers INTERFACE cxx_std_20)
if(PERDIX_HAS_CUDA AND CMAKE_VERSION VERSION_LESS 3.25.2)
  # These versions of CMake do not know that nvcc has C++20.
  target_compile_options(perdix_headers INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
elseif(PERDIX_HAS_CUDA)
  target_compile_features(perdix_headers INTERFACE cuda_std_20)
endif()

# Gives one of the project's own targets its warnings, sanitizers and private include path.
function(perdix_configure target)
  target_link_libraries(${target} PUBLIC perdix_headers)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${target} PRIVATE PERDIX_HAS_CUDA=$<BOOL:${PERDIX_HAS_CUDA}>)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers>
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall>
    # GCC 12 reports overlaps that do not exist in std::string's operator+.
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>
    $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<CXX_COMPILER_ID:GNU>>:-Xcompiler=-Wno-restrict>)
  # One unit for a target's C++, so that a clash of names always shows.
  set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  get_target_property(cuda_sources ${target} SOURCES)
  list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
  if(cuda_sources)
    set_source_files_properties(${cuda_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  if(PERDIX_WERROR)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
  if(PERDIX_SANITIZE)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-g1 -fsanitize=${PERDIX_SANITIZE} -fno-sanitize-recover=all>)
    target_link_options(${target} PUBLIC -fsanitize=${PERDIX_SANITIZE})
  endif()
endfunction()

# perdix_library(NAME SOURCES ... [USES ...]) defines the static library perdix_NAME.
function(perdix_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  add_library(perdix_${name} STATIC ${arg_SOURCES})
  perdix_configure(perdix_${name})
  target_link_libraries(perdix_${name} PRIVATE ${arg_USES})
  if(PERDIX_FUZZ)
    # The stack's depth varies with its address, and would make a seeded run differ from the last. Tracing comparisons
    # would slow every other test of this build.
    target_compile_options(perdix_${name} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth,trace-cmp>)
  endif()
endfunction()

# perdix_self_contained(TARGET) is for a shared library with a producer in it, which any process can load at any time.
# It exports what exports.map beside it lists.
function(perdix_self_contained target)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  set_property(TARGET ${target} PROPERTY LINK_DEPENDS "${exports}")
  # Never unloaded, since its threads and fork handlers last as long as the process.
  target_link_options(${target} PRIVATE "-Wl,--version-script=${exports}" -Wl,-z,nodelete -Wl,--wrap=__cxa_atexit)
  target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src/producer/never_unloaded.cpp")
  if(NOT PERDIX_SANITIZE)
    # The process can have no libstdc++, or an older one, as conda's Python does.
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc -Wl,--no-undefined)
  endif()
endfunction()

# perdix_program(NAME SOURCES ... [USES ...]) defines a program in bin/.
function(perdix_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  perdix_configure(${name})
  target_link_libraries(${name} PRIVATE ${arg_USES})
endfunction()
