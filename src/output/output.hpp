#pragma once

#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace perdix::output {

/// The command must end as if by this signal: the user sent it, or the reader of standard output has gone.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(int signal) : signal_(signal) {}
  int signal() const { return signal_; }
  const char* what() const noexcept override { return strsignal(signal_); }

 private:
  int signal_;
};

/// Throws for a write to standard output that has failed with `code`.
[[noreturn]] void fail_to_print(int code);

/// Writes to standard output at once.
void print(std::string_view bytes);

/// One harmless line on standard error.
void complain(std::string_view message);

/// Gathers small pieces for standard output.
class Output {
 public:
  using Sink = std::function<void(std::string_view)>;

  Output() = default;
  explicit Output(Sink sink) : sink_(std::move(sink)) {}

  void write(std::string_view bytes);
  void flush();

 private:
  Sink sink_ = print;
  std::string buffer_;
};

/// "512 B", "1.5 MiB".
std::string size_text(std::uint64_t bytes);

}  // namespace perdix::output
