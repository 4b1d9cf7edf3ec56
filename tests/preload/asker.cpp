// asker functions|obstacle has perdix look up each function that it takes from the driver, or judge that driver.
#include <cstdio>
#include <string_view>

#include "device/driver.hpp"

namespace driver = perdix::detail::driver;

int main(int count, char** arguments) {
  if (count > 1 && std::string_view(arguments[1]) == "obstacle") {
    std::printf("%s", driver::obstacle().value_or("none").c_str());
    return 0;
  }
  std::printf("context %d\n", static_cast<int>(driver::context_id(driver::current_context()).value_or(0)));
  driver::fill(nullptr, std::uint16_t{0}, 0, nullptr);
  driver::fill(nullptr, std::uint32_t{0}, 0, nullptr);
  driver::allocation_around(nullptr);
  driver::launch_block(nullptr, 1, nullptr, nullptr);
  driver::stream_id(nullptr);
  std::printf("parameters %s\n", driver::parameter_sizes(nullptr) ? "known" : "unknown");
}
