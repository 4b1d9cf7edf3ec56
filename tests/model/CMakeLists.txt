# Relacy switches stacks and replaces operator new, so it has a program to itself, and none in a build with sanitizers.
perdix_library(model_checker SOURCES checker.cpp)
target_include_directories(perdix_model_checker SYSTEM PRIVATE "${PERDIX_relacy_INCLUDE}")
# A fortified longjmp refuses to change stacks.
target_compile_options(perdix_model_checker PRIVATE -O1 -U_FORTIFY_SOURCE)

perdix_library(model SOURCES ordering.cpp orders.cpp product.cpp stand_ins.cpp traffic.cpp
  USES perdix_model_checker perdix_format)
target_compile_options(perdix_model PRIVATE -O1)

foreach(library perdix_model_checker perdix_model)
  target_include_directories(${library} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
endforeach()

perdix_test(model SOURCES model_test.cpp USES perdix_model perdix_model_checker)
target_compile_definitions(model-tests PRIVATE
  PERDIX_PORTABLE_HEADER="${PROJECT_SOURCE_DIR}/include/perdix/detail/portable.hpp")
