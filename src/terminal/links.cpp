#include "terminal/links.hpp"

#include "text/escape_parser.hpp"

namespace perdix::terminal {
namespace {

constexpr std::size_t kLinkNumbers = 65535;
constexpr std::size_t kMaxLinks = 16384;
constexpr std::size_t kMaxLinkBytes = std::size_t{4} << 20;

}  // namespace

bool Links::opens(std::string_view target) {
  return !text::skip_fields(target, ';', 1).empty() && kCommand.size() + target.size() < text::kMaxKeptStringBytes;
}

std::uint16_t Links::add(std::string_view target) {
  if (!opens(target)) return 0;
  if (const auto known = numbers_.find(target); known != numbers_.end()) return known->second;
  for (bytes_ += target.size(); targets_.size() == kMaxLinks || bytes_ > kMaxLinkBytes; ++forgotten_) {
    bytes_ -= targets_.front().size();
    numbers_.erase(targets_.front());
    targets_.pop_front();
  }
  const auto number = static_cast<std::uint16_t>(((forgotten_ + targets_.size()) % kLinkNumbers) + 1);
  numbers_[targets_.emplace_back(target)] = number;
  return number;
}

void Links::append_escape(std::uint16_t link, std::string& out) const {
  const std::size_t index = (link + kLinkNumbers - 1 - (forgotten_ % kLinkNumbers)) % kLinkNumbers;
  const bool is_known = link != 0 && index < targets_.size();
  out.append("\x1b]").append(kCommand).append(is_known ? std::string_view(targets_[index]) : ";").append("\x1b\\");
}

}  // namespace perdix::terminal
