perdix_program(perdix-hello-host SOURCES hello_host.cpp USES perdix::perdix)
if(PERDIX_HAS_CUDA)
  foreach(example global hang hello queue tokens)
    perdix_program(perdix-${example} SOURCES ${example}.cu USES perdix::perdix)
  endforeach()
endif()

add_subdirectory(demo)
