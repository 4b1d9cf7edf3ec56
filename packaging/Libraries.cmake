# The headers and libraries, and the files by which CMake and pkg-config find them.
install(DIRECTORY ../include/perdix TYPE INCLUDE)
install(TARGETS perdix_c)

# install_archive(NAME PART...) joins the libraries perdix_PART into one, so that their split stays perdix's own affair.
function(install_archive name)
  list(TRANSFORM ARGN PREPEND perdix_ OUTPUT_VARIABLE parts)
  list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(perdix_${name} STATIC ${objects})
  add_dependencies(perdix_${name} ${parts})
  add_dependencies(perdix_installed perdix_${name})
  set_target_properties(perdix_${name} PROPERTIES LINKER_LANGUAGE CXX DEBUG_POSTFIX "")
  install(TARGETS perdix_${name} ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/perdix")
endfunction()

# A program links perdix_cuda or perdix_host, and then perdix_core, utf8proc and zstd.
install_archive(core client feed format history metrics os producer protocol reader records ring streams tokens utf8)
if(PERDIX_HAS_CUDA)
  install_archive(cuda device kernels writer)
  install_archive(host host_writer)
else()
  install_archive(host writer)
endif()
foreach(library utf8proc zstd)
  if(PERDIX_${library}_LIBRARY MATCHES "\\.a$")
    file(REAL_PATH "${PERDIX_${library}_LIBRARY}" archive)
    install(FILES "${archive}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/perdix" RENAME libperdix_${library}.a)
    set(${library}_for_cmake "\${archives}/libperdix_${library}.a")
    set(${library}_for_pkg_config -lperdix_${library})
  else()
    set(${library}_for_cmake "${PERDIX_${library}_LIBRARY}")
    set(${library}_for_pkg_config "${PERDIX_${library}_LIBRARY}")
  endif()
endforeach()

set(config "${CMAKE_INSTALL_LIBDIR}/cmake/perdix")
configure_package_config_file(perdix-config.cmake.in perdix-config.cmake INSTALL_DESTINATION "${config}"
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
  NO_SET_AND_CHECK_MACRO)
# What has been released keeps working, so a later version always does.
write_basic_package_version_file(perdix-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/perdix-config.cmake" "${CMAKE_CURRENT_BINARY_DIR}/perdix-config-version.cmake"
  DESTINATION "${config}")

function(install_pkg_config name writer cuda_cflags cuda_libs)
  set(prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY "${prefix}" OUTPUT_VARIABLE prefix)
  file(RELATIVE_PATH libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  file(RELATIVE_PATH includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file(perdix.pc.in ${name}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

install_pkg_config(perdix-host host "" "")
if(PERDIX_HAS_CUDA)
  set(PERDIX_USERS_TOOLKIT "" CACHE PATH "The CUDA Toolkit that pkg-config's perdix names, if not the one that builds it")
  if(PERDIX_USERS_TOOLKIT)
    set(cuda_headers "${PERDIX_USERS_TOOLKIT}/include")
    set(cuda_libraries "${PERDIX_USERS_TOOLKIT}/lib64")
  else()
    list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_headers)
    set(cuda_libraries "${CUDAToolkit_LIBRARY_DIR}")
  endif()
  # Both nvcc and the host's compilers take -Xlinker.
  install_pkg_config(perdix cuda "-I${cuda_headers} -DPERDIX_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR}"
    "-Xlinker --wrap=cudaDeviceReset -L${cuda_libraries} -lcudart_static -lrt")
else()
  install_pkg_config(perdix host "" "")
endif()
