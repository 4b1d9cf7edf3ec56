#include "ring/control.hpp"

namespace perdix::ring {

std::string encode(const Opening& opening) {
  std::string bytes = (opening.exclusive ? "x" : "-") + opening.name + '\0';
  for (const auto& [key, value] : opening.labels) bytes.append(key).append(1, '\0').append(value).append(1, '\0');
  return bytes;
}

Opening parse_opening(const Frame& frame) {
  std::string_view rest = frame.only_record();
  const auto next_field = [&rest] {
    const std::size_t end = rest.find('\0');
    if (end == std::string_view::npos) throw Corrupt("a stream's definition is cut short");
    std::string field(rest.substr(0, end));
    rest.remove_prefix(end + 1);
    return field;
  };
  const std::string head = next_field();
  if (head.empty()) throw Corrupt("a stream's definition is empty");
  Opening opening{.name = head.substr(1), .exclusive = head.front() == 'x'};
  while (!rest.empty()) {
    const std::string key = next_field();
    opening.labels[key] = next_field();
  }
  return opening;
}

}  // namespace perdix::ring
