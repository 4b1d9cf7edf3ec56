# Compiles stand_ins.cu into the fatbin OUTPUT, with the CUDA Toolkit's programs in TOOLS.
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/ToolkitScript.cmake")

run(nvcc ${HOST_COMPILER} -std=c++20 -O3 -rdc=true -ptx -arch=compute_75 "-I${ROOT}/include" "-I${ROOT}/src"
    -MD -MF stand_ins.d -MT "${OUTPUT}" "${ROOT}/src/capture/stand_ins.cu" -o compiled.ptx)

# C++ cannot declare the driver's functions under their own names, which the C library has taken.
file(READ compiled.ptx ptx)
string(REPLACE driver_vprintf vprintf ptx "${ptx}")
string(REPLACE driver_assertfail __assertfail ptx "${ptx}")
file(WRITE visible.ptx "${ptx}")

# In a module's PTX, a stand-in that is not visible is compiled only if it is called.
string(REPLACE ".visible .func" ".func" ptx "${ptx}")
# They take the module's version of PTX, and this hint would need 8.3.
string(REGEX REPLACE "\\.pragma \"used_bytes_mask [^\"]*\";" "" ptx "${ptx}")
file(WRITE stand_ins.ptx "${ptx}")
set(images --image3=kind=ptx,sm=75,file=stand_ins.ptx)

# The linker finishes the machine code, but keeps only what a kernel calls. This one never runs.
file(WRITE caller.ptx [[
.version 7.0
.target sm_75
.address_size 64
.extern .func (.param .b32 count) __perdix_vprintf(.param .b64 format, .param .b64 arguments);
.extern .func __perdix_assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.visible .entry caller() {
  .reg .b32 count;
  call (count), __perdix_vprintf, (0, 0);
  call __perdix_assertfail, (0, 0, 0, 0, 0);
}
]])

foreach(architecture 75 80 86 89 90)
  foreach(part visible caller)
    run(ptxas --compile-only -arch=sm_${architecture} -maxrregcount=24 ${part}.ptx -o ${part}.cubin)
  endforeach()
  run(nvlink -arch=sm_${architecture} visible.cubin caller.cubin -o sm_${architecture}.cubin)
  list(APPEND images --image3=kind=elf,sm=${architecture},file=sm_${architecture}.cubin)
endforeach()
run(fatbinary -64 --compress-all "--create=${OUTPUT}" ${images})
