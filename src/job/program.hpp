// All that is stored of a job's command line. Any other word of it may be a secret.
#pragma once

#include <optional>
#include <string>

namespace perdix::job {

/// The file name of the program that a command's first word stands for. Nothing if there is no such file: the word may
/// then be a whole command line in quotes, or an argument behind an empty variable.
std::optional<std::string> program_name(const std::string& first_word);

}  // namespace perdix::job
