#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perdix::text {

inline constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string to_base64(std::string_view bytes);

/// Decodes base64 that can be cut anywhere.
class Base64Reader {
 public:
  /// Appends to `bytes`. False for anything but a digit, such as padding, after which a new group begins.
  bool take(char digit, std::string& bytes);

 private:
  std::uint32_t bits_ = 0;
  unsigned count_ = 0;
};

}  // namespace perdix::text
