// What the writers in the tests of crashes write, and how a producer that is to be killed shows how far it has got.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <string>

#include "os/files.hpp"
#include "os/mapping.hpp"

namespace perdix::test {

/// It takes a record of more than 8 KiB in pieces.
constexpr std::size_t kCrashRing = std::size_t{64} << 10;

/// A writer's record: its digit, the record's number, and its letter many times. Every 16th is long.
inline std::string line_of(int writer, int number) {
  const int length = number % 16 == 15 ? 9000 + number * 977 % 20'000 : number * 131 % 700;
  return std::to_string(writer) + " " + std::to_string(number) + " " +
         std::string(length, static_cast<char>('a' + writer)) + "\n";
}

/// Lies in a file that the test and its victim both map, so it does not depend on anything of perdix's.
struct Witness {
  static constexpr int kWriters = 4;
  static constexpr int kLines = 160;  // For each writer.
  enum Stage { unborn, connecting, opening, writing, closing, closed };

  std::atomic<Stage> stage;
  std::atomic<bool> is_held;  // Keeps the writers from starting.
  std::array<std::atomic<int>, kWriters> returned;
};

class SharedWitness {
 public:
  explicit SharedWitness(const os::Path& path) : mapping_(sized(path), sizeof(Witness)) {}
  Witness* operator->() const { return reinterpret_cast<Witness*>(mapping_.data()); }

 private:
  static os::Fd sized(const os::Path& path) {
    os::Fd file = os::open_file(path, O_RDWR | O_CREAT);
    if (ftruncate(file.get(), sizeof(Witness)) != 0) os::fail("cannot size", path.native());
    return file;
  }

  os::Mapping mapping_;
};

}  // namespace perdix::test
