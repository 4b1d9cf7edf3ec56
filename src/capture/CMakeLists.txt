# The stand-ins, as a fatbin: a linked cubin for each architecture whose machine code perdix changes, and PTX.
set(stand_ins "${PROJECT_BINARY_DIR}/stand_ins.fatbin")
add_custom_command(OUTPUT "${stand_ins}"
  COMMAND "${CMAKE_COMMAND}" "-DTOOLS=${PERDIX_CUDA_TOOLS}" "-DHOST_COMPILER=${CMAKE_CUDA_HOST_COMPILER}"
          "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${stand_ins}" -P "${CMAKE_CURRENT_SOURCE_DIR}/make_stand_ins.cmake"
  DEPENDS make_stand_ins.cmake "${PROJECT_SOURCE_DIR}/cmake/ToolkitScript.cmake" stand_ins.cu
  DEPFILE stand_ins.d VERBATIM)
add_custom_target(perdix_stand_ins DEPENDS "${stand_ins}")
# In the compile database, for the linter.
add_library(perdix_stand_ins_source OBJECT EXCLUDE_FROM_ALL stand_ins.cu)
perdix_configure(perdix_stand_ins_source)

add_library(perdix_capture SHARED capture.cpp driver.cpp loader.cpp own_output.cpp module_server.cpp stand_ins.cpp)
perdix_configure(perdix_capture)
add_dependencies(perdix_capture perdix_stand_ins)
set_source_files_properties(stand_ins.cpp PROPERTIES
  COMPILE_DEFINITIONS "PERDIX_STAND_INS=\"${stand_ins}\"" OBJECT_DEPENDS "${stand_ins}")
target_link_libraries(perdix_capture PRIVATE
  perdix_modules perdix_writer perdix_producer perdix_kernels perdix_device perdix_streams perdix_os)
set_target_properties(perdix_capture PROPERTIES
  OUTPUT_NAME perdix-capture LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/perdix")
perdix_self_contained(perdix_capture)
