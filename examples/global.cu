// A program that used printf, after an include, a line in main and a rename.
#include <perdix/global.hpp>

static __global__ void squares() { perdix_printf("%u squared is %u\n", threadIdx.x, threadIdx.x * threadIdx.x); }

int main() {
  const perdix::GlobalStream log("squares");
  squares<<<1, 4>>>();
}
