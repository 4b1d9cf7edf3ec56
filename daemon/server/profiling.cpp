#include "daemon/server/profiling.hpp"

#include <fstream>
#include <string>

namespace perdix::daemon {

bool is_profiled(pid_t process) {
  const std::string folder = "/proc/" + std::to_string(process);
  std::string line;
  for (std::ifstream status(folder + "/status"); std::getline(status, line);) {
    if (line.starts_with("TracerPid:") && line != "TracerPid:\t0") return true;
  }
  for (std::ifstream variables(folder + "/environ"); std::getline(variables, line, '\0');) {
    if (line.starts_with("NSYS_PROFILING_SESSION_ID=")) return true;
    if (line.starts_with("NVIDIA_PROCESS_INJECTION_XML_TARGET_SETTINGS=")) return true;  // ncu and compute-sanitizer.
  }
  return false;
}

}  // namespace perdix::daemon
