#pragma once

#include <filesystem>
#include <string>

namespace demo {

/// `demo/` and the file's own name, with `?` for what a stream's name cannot hold, and shortened if need be.
std::string stream_name(const std::filesystem::path& file);

}  // namespace demo
