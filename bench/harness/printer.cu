// perdix-bench-printer SOCKET [FIFO_BYTES]: an ordinary CUDA program, with nothing of perdix in it.
// Each request on the socket is a number of blocks to launch. remote.hpp has the other side.
#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "bench/harness/printer.hpp"

namespace {

__global__ void print_lines() { printf(PERDIX_BENCH_PRINTED(blockIdx.x, threadIdx.x)); }

[[noreturn]] void fail(const std::string& what) {
  std::perror(("perdix-bench-printer: " + what).c_str());
  std::exit(EXIT_FAILURE);
}

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "perdix-bench-printer: %s: %s\n", what, cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

std::FILE* connect_to(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  if (fd < 0 || connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    fail("cannot connect to " + path);
  }
  return fdopen(fd, "r");
}

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace

int main(int count, char** arguments) {
  if (count != 2 && count != 3) {
    std::fputs("usage: perdix-bench-printer SOCKET [FIFO_BYTES]\n", stderr);
    return 2;
  }
  std::FILE* const requests = connect_to(arguments[1]);
  if (count == 3) {
    check(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, std::strtoull(arguments[2], nullptr, 10)), "cudaDeviceSetLimit");
  }
  cudaFuncAttributes kernel{};
  check(cudaFuncGetAttributes(&kernel, print_lines), "cudaFuncGetAttributes");
  dprintf(fileno(requests), "{\"registers\": %d, \"local_bytes\": %zu}\n", kernel.numRegs, kernel.localSizeBytes);

  for (char request[32]; std::fgets(request, sizeof request, requests) != nullptr;) {
    const auto blocks = static_cast<unsigned>(std::strtoul(request, nullptr, 10));
    const double launched = now();
    print_lines<<<blocks, perdix::bench::kPrinterThreads>>>();
    check(cudaGetLastError(), "the launch");
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    if (std::fflush(stdout) != 0) fail("cannot write standard output");
    dprintf(fileno(requests), "{\"launched\": %.9f, \"flushed\": %.9f}\n", launched, now());
  }
  std::fclose(requests);
}
