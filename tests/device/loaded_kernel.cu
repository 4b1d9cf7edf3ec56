// Compiled to a cubin and a fatbin for library_test.cpp, and never linked.
extern "C" __global__ void store(int* out, int value) { out[threadIdx.x] = value; }
