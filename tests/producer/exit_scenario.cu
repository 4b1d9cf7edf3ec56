// Programs that end while a kernel is still running. usage: exit-scenario SHAPE SECONDS PATIENCE_MS STATUS
// The kernel prints "before" and, after SECONDS, "after" to a stream named after the shape.
#include <perdix/perdix.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <perdix/global.hpp>
#include <perdix/perdix.cuh>
#include <string>

#include "support/spin.cuh"

namespace {

/// Not from `main`, since one of the shapes is made before that.
struct Arguments {
  Arguments() {
    std::ifstream line("/proc/self/cmdline");
    std::string words[5];
    for (std::string& word : words) std::getline(line, word, '\0');
    shape = words[1];
    seconds = std::stoul(words[2]);
    options.patience = std::chrono::milliseconds(std::stol(words[3]));
    status = std::stoi(words[4]);
  }

  std::string shape;
  unsigned seconds;
  perdix::ProducerOptions options;
  int status;
};

__device__ int never_raised = 0;

__global__ void write_slowly(perdix::Writer out, unsigned seconds) {
  out.write("before\n");
  perdix::test::spin_until(&never_raised, seconds);
  out.write("after\n");
}

__global__ void print_slowly(unsigned seconds) {
  perdix_printf("before\n");
  perdix::test::spin_until(&never_raised, seconds);
  perdix_printf("after\n");
}

const Arguments kGiven;
const auto kBeforeMain = kGiven.shape == "global-before-main"
                             ? std::make_optional<perdix::GlobalStream>(kGiven.shape, perdix::Labels(), kGiven.options)
                             : std::nullopt;

void write_to(const perdix::Stream& log) { write_slowly<<<1, 1>>>(log.writer(), kGiven.seconds); }

void use_the_c_api() {
  const perdix_options options{.size = sizeof options, .patience_ms = kGiven.options.patience.count()};
  perdix_producer* producer = nullptr;
  perdix_stream* stream = nullptr;
  perdix::Writer out;
  std::size_t size = 0;
  if (perdix_producer_create(&options, &producer) != PERDIX_OK ||
      perdix_stream_open(producer, kGiven.shape.c_str(), nullptr, 0, &stream) != PERDIX_OK ||
      perdix_stream_writer(stream, 0, &out, sizeof out, &size) != PERDIX_OK) {
    throw perdix::Error(perdix_last_error());
  }
  write_slowly<<<1, 1>>>(out, kGiven.seconds);
  perdix_stream_free(stream);
  perdix_producer_free(producer);
}

void run(const std::string& shape) {
  if (shape == "c") return use_the_c_api();
  if (shape == "static") {
    static perdix::Producer producer(kGiven.options);
    static const perdix::Stream log = producer.open(shape);
    return write_to(log);
  }
  if (shape.starts_with("global")) {
    std::optional<perdix::GlobalStream> local;
    if (shape == "global") local.emplace(shape, perdix::Labels(), kGiven.options);
    if (shape == "global-static") static const perdix::GlobalStream log(shape, {}, kGiven.options);
    print_slowly<<<1, 1>>>(kGiven.seconds);
    return;
  }
  perdix::ProducerOptions options = kGiven.options;
  if (shape == "device") options.placement = perdix::Placement::device;
  perdix::Producer producer(options);
  const perdix::Stream log = producer.open(shape);
  write_to(log);
  if (shape == "exit") std::exit(kGiven.status);
}

}  // namespace

int main() try {
  run(kGiven.shape);
  return kGiven.status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 100;
}
