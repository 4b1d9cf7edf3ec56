// Streams a batch's tokens from a kernel, with no sync. Its argument is a tokenizer.json, such as GPT-2's.
#include <iostream>
#include <perdix/perdix.cuh>

static __global__ void decode(perdix::TokenWriter out, int* tokens) {
  const unsigned row = threadIdx.x;
  out.emit(row, ++tokens[row]);  // A model would choose more wisely.
}

int main(int argc, char** argv) try {
  if (argc != 2) throw perdix::Error("usage: perdix-tokens TOKENIZER");
  perdix::Producer producer;
  perdix::TokenBatch batch(producer, perdix::Vocabulary::from_file(argv[1]), 2);
  batch.assign(0, producer.open("chat/0"), {.end_tokens = {37}});
  batch.assign(1, producer.open("chat/1"), {.stop = {"ij"}});
  auto tokens = perdix::DeviceBuffer<int>::from_host(std::vector{31, 63});
  for (int step = 0; step < 20; ++step) {
    if (step == 10) batch.assign(0, producer.open("chat/2"));
    perdix::launch(decode, {.block = 2}, batch.writer(), tokens.data());
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
