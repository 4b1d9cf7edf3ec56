#include "job/program.hpp"

#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace perdix::job {
namespace {

constexpr const char* kPathIfUnset = "/bin:/usr/bin";  // As for execvp.

bool is_file(const std::filesystem::path& path) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(path, unknown);
}

bool is_on_path(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : kPathIfUnset) + ':');
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_file(std::filesystem::path(folder) / name)) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> program_name(const std::string& first_word) {
  const bool exists = first_word.find('/') != std::string::npos ? is_file(first_word) : is_on_path(first_word);
  if (!exists) return std::nullopt;
  return std::filesystem::path(first_word).filename().native();
}

}  // namespace perdix::job
