// Kernels as users write them, with no launch bounds. weight_test.cpp compiles them, and nothing runs them.
#include <perdix/global.hpp>
#include <perdix/queue_writer.hpp>

#include <array>

using perdix::QueueWriter;
using perdix::Writer;

template <int Bytes>
using Value = std::array<char, Bytes>;

extern "C" {

__global__ void one_call(Writer out) {
  PERDIX_PRINTF(out, "%u squared is %u\n", threadIdx.x, threadIdx.x * threadIdx.x);
}

__global__ void one_renamed_call() { perdix_printf("%u squared is %u\n", threadIdx.x, threadIdx.x * threadIdx.x); }

__global__ void string(const char* const* names) { perdix_printf("%u is %s\n", threadIdx.x, names[threadIdx.x]); }

__global__ void literal(Writer out) { out.write("a row is NaN\n"); }

__global__ void bytes(Writer out, const char* text, const unsigned* lengths) {
  out.write(text + threadIdx.x, lengths[threadIdx.x]);
}

__global__ void ten_calls(const float* values) {
  const unsigned i = threadIdx.x;
  perdix_printf("a %u\n", i);
  perdix_printf("b %f\n", values[i]);
  perdix_printf("c %u %u\n", i, i * i);
  perdix_printf("d\n");
  perdix_printf("e %p\n", values + i);
  perdix_printf("f %u %f\n", i, values[i + 32]);
  perdix_printf("g %u\n", blockIdx.x);
  perdix_printf("h %f %f %f\n", values[i], values[i + 1], values[i + 2]);
  perdix_printf("i %x\n", i);
  perdix_printf("j %u\n", i + 1);
}

__global__ void push_64(QueueWriter<Value<64>> out, const Value<64>* values) { out.push(values[threadIdx.x]); }
__global__ void push_127(QueueWriter<Value<127>> out, const Value<127>* values) { out.push(values[threadIdx.x]); }
__global__ void push_4096(QueueWriter<Value<4096>> out, const Value<4096>* values) { out.push(values[threadIdx.x]); }
}
