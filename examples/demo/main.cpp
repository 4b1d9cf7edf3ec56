// perdix-demo SECONDS FILE... writes each file into a stream of its own, a line a record, over that many seconds.
// Once the streams exist it prints who writes them, and then each one's name. scripts/demo shows and checks them.
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iostream>
#include <optional>
#include <perdix/perdix.hpp>
#include <span>

#include "gpu.hpp"
#include "host_threads.hpp"
#include "stream_name.hpp"

namespace demo {
namespace {

std::optional<double> parse_seconds(std::string_view text) {
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (error != std::errc() || end != text.end() || !std::isfinite(seconds) || seconds < 0) return std::nullopt;
  return seconds;
}

std::string read_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 65536> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) bytes.append(block.data(), file.gcount());
  if (!file.eof()) throw perdix::Error(std::string("cannot read ") + path + ": " + std::strerror(errno));
  return bytes;
}

struct Author {
  std::string description;
  bool is_gpu;
};

Author choose_author() {
  try {
    return {"a kernel on " + find_gpu(), true};
  } catch (const perdix::Error& why) {
    return {std::string("host threads, because ") + why.what(), false};
  }
}

bool run(std::span<char*> paths, double seconds) {
  std::vector<std::string> contents;
  for (const char* path : paths) contents.push_back(read_file(path));
  const Author author = choose_author();

  perdix::Producer producer;
  std::vector<perdix::Stream> streams;
  std::vector<Text> texts;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    streams.push_back(producer.open(stream_name(paths[i])));
    texts.push_back({streams.back().writer(), contents[i].data(), contents[i].size()});
  }

  std::cout << author.description << '\n';
  for (const perdix::Stream& stream : streams) std::cout << stream.name() << '\n';
  std::cout.flush();

  (author.is_gpu ? write_from_kernel : write_from_threads)(texts, seconds);
  return producer.close();
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    std::cout << "perdix-demo " PERDIX_VERSION "\n";
    return 0;
  }
  const std::optional<double> seconds = argc > 2 ? demo::parse_seconds(argv[1]) : std::nullopt;
  if (!seconds) {
    std::cerr << "usage: perdix-demo SECONDS FILE...\n";
    return 2;
  }
  return demo::run({argv + 2, argv + argc}, *seconds) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "perdix-demo: " << error.what() << '\n';
  return 1;
}
