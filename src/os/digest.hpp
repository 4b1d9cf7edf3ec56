#pragma once

#include <string>
#include <string_view>

namespace perdix::os {

/// Twelve hexadecimal digits that stand for the text in a file's name. They are the same in every build.
std::string digest(std::string_view text);

}  // namespace perdix::os
