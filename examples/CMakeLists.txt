perdix_program(perdix-hello-host SOURCES hello_host.cpp USES perdix::perdix)
if(PERDIX_HAS_CUDA)
  perdix_program(perdix-hello SOURCES hello.cu USES perdix::perdix)
endif()

add_subdirectory(demo)
