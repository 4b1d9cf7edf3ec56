#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

namespace perdix::format {

/// Builds text at the start of a string that only grows, so that steady use neither allocates nor clears.
class TextBuffer {
 public:
  explicit TextBuffer(std::string& scratch) : scratch_(scratch) {}

  std::size_t size() const { return size_; }
  std::string_view text() const { return {scratch_.data(), size_}; }

  /// The end of the text, where `bytes` more may be written. `reach` then says how far they went.
  char* room(std::size_t bytes) {
    if (scratch_.size() - size_ < bytes) scratch_.resize(size_ + std::max(bytes, std::min(size_, kMaxAhead)));
    return scratch_.data() + size_;
  }
  void reach(const char* end) { size_ = end - scratch_.data(); }

  void append(std::string_view bytes) { reach(std::copy_n(bytes.begin(), bytes.size(), room(bytes.size()))); }

  /// Puts `count` copies of `fill` before the byte at `position`.
  void insert(std::size_t position, std::size_t count, std::string_view fill) {
    if (count == 0) return;
    const std::size_t bytes = count * fill.size();
    room(bytes);
    char* gap = scratch_.data() + position;
    std::memmove(gap + bytes, gap, size_ - position);
    size_ += bytes;
    if (fill.size() == 1) {
      std::memset(gap, fill[0], count);
      return;
    }
    for (; count > 0; --count) gap = std::copy_n(fill.begin(), fill.size(), gap);
  }

 private:
  // The string's capacity still doubles. This only limits what is cleared, and so touched, before it is needed.
  static constexpr std::size_t kMaxAhead = std::size_t{32} << 10;

  std::string& scratch_;
  std::size_t size_ = 0;
};

}  // namespace perdix::format
