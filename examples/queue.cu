// A kernel searches, and the host gets what it finds while it runs: no buffer to size, and no daemon.
#include <atomic>
#include <iostream>
#include <perdix/perdix.cuh>

struct Triple {
  int a, b, c;
};

static __global__ void search(perdix::QueueWriter<Triple> out) {
  const int a = static_cast<int>(blockIdx.x) + 1;
  const int b = static_cast<int>(threadIdx.x) + 1;
  const int c = __float2int_rn(hypotf(static_cast<float>(a), static_cast<float>(b)));
  if (a < b && (a * a) + (b * b) == c * c) out.push({a, b, c});
}

int main() try {
  std::atomic<int> small = 0;
  const auto count = [&](std::span<const Triple> triples, unsigned /*shard*/) {
    for (const Triple& triple : triples) small += triple.c <= 100 ? 1 : 0;
  };
  perdix::Queue<Triple> queue(count, {.shards = 2});
  perdix::launch(search, {.grid = 500, .block = 500}, queue.writer());
  queue.flush();
  std::cout << small << " right triangles have whole sides of at most 100\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
