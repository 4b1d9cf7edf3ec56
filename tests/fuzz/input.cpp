#include <algorithm>
#include <random>

#include "fuzz/target.hpp"

namespace perdix::fuzz {
namespace {

constexpr std::size_t kMaxRepeatedBytes = 8192;

}  // namespace

std::string_view Input::take(std::size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(taken.size());
  return taken;
}

std::string_view Input::take_until(std::string_view separator) {
  const std::string_view taken = take(rest_.find(separator));
  take(separator.size());
  return taken;
}

std::uint64_t Input::number(std::size_t bytes) {
  std::uint64_t value = 0;
  const std::string_view taken = take(bytes);
  std::ranges::copy(taken, reinterpret_cast<char*>(&value));
  return value;
}

std::vector<std::string_view> pieces_of(std::string_view bytes) {
  std::minstd_rand random(bytes.size() + 1);
  const std::size_t longest = 1 + bytes.size() % 5 + bytes.size() / 256;
  std::vector<std::string_view> pieces;
  for (Input input(bytes); !input.empty();) pieces.push_back(input.take(random() % (longest + 1)));
  return pieces;
}

std::vector<Step> steps_of(std::string_view bytes) {
  std::vector<Step> steps;
  std::size_t spare = kMaxRepeatedBytes;
  for (Input input(bytes); !input.empty();) {
    const std::string_view text = input.take_until("\xff");
    const auto then = static_cast<Step::Then>(input.number() % 4);
    const auto columns = static_cast<int>(input.number());
    const auto rows = static_cast<int>(input.number());
    Step& step = steps.emplace_back(Step{std::string(text), then, 1 + columns % 100, 1 + rows % 30});
    for (int i = 0; then == Step::Then::repeat && i < columns * rows && text.size() < spare; ++i) {
      step.text += text;
      spare -= std::max<std::size_t>(text.size(), 1);
    }
  }
  return steps;
}

Strings escape_seeds() {
  return {"plain\r\n\x1b[1;31mred\x1b[0m\tcaf\xe9 日本語 e\u0301\r\n",
          "\xef\xbb\xbf 10%\r 20%\x1b[K\r\n\x1b[2Aover\x1b[B\x1b[38:2::1:2:3mx\x1b[48;5;200m\b\b",
          "\x1b[?1049h\x1b[2;4r\x1b[3;3H\x1b(0lqk\x1b(B\x1b[2J\x1b[>1u\x1b[?1002;1006h\x1b[?1049l",
          "a\0337\x1b[40;0fstatus\x1b[K\0338b\x1b]0;title\a\x1b]9;done\x1b\\\x1bP$qm\x1b\\\x1b[6n\x1b[c",
          "\xff\x01\x09\0040123456789abc\x1b[A\rls\x1b[K\r\n\x1b[J\xff\x01\x04\x02日本語\x1b[2@\x1b[L\x1bM",
          "line\r\n\xff\x03\x08\x08\x1b[5Aup"};
}

Strings escape_words() {
  return {"\x1b[",
          "\x1b]",
          "\x1bP",
          "\x1b\\",
          "\x1b[?",
          "\x1b[>",
          "\x1b[<",
          "\x1b[=",
          "\x1b(0",
          "\x1b)0",
          "\0337",
          "\0338",
          "\033c",
          "\x1bM",
          "\033D",
          "\x1b#8",
          "\x1b[A",
          "\x1b[B",
          "\x1b[C",
          "\x1b[D",
          "\x1b[H",
          "\x1b[J",
          "\x1b[K",
          "\x1b[1K",
          "\x1b[2K",
          "\x1b[2J",
          "\x1b[!p",
          "\x1b[2;3r",
          "\x1b[?6h",
          "\x1b[?7l",
          "\x1b[4h",
          "\x1b[9b",
          "\x1b[?47h",
          "\x1b[?1049h",
          "\x1b[>1u",
          "\x1b[<u",
          "\x1b[>4;2m",
          "\x1b[6n",
          "\x1b[5 q",
          "\x1b[?1049l",
          "38;5;",
          "48;2;",
          "58:2::",
          "4:3",
          "65535",
          "1000",
          "2004",
          "2026",
          "777;notify;",
          "8;;",
          "\xc2\x9b",
          "\xc2\x9d",
          "日",
          "🙂",
          "\u0301",
          "\u200d",
          "\xef\xbb\xbf",
          "\r\n",
          "\xff\x01\x03\x03",
          "\xff\x02\x01\x01",
          "\xff\x03\x20\x20"};
}

}  // namespace perdix::fuzz
