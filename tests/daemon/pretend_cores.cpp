// Preloaded, this makes a program believe that it may run on PRETEND_CORES cores.
#include <sched.h>

#include <cstdlib>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int sched_getaffinity(pid_t /*process*/, size_t size, cpu_set_t* cores) noexcept {
  const char* text = std::getenv("PRETEND_CORES");
  const size_t count = text != nullptr ? std::strtoul(text, nullptr, 10) : 1;
  CPU_ZERO_S(size, cores);
  for (size_t core = 0; core < count && core < CPU_SETSIZE; ++core) CPU_SET_S(core, size, cores);
  return 0;
}
