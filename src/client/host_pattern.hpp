#pragma once

#include <string>
#include <string_view>

namespace perdix::client {

/// Whether it can stand for other names than itself.
bool is_host_glob(std::string_view pattern);

/// A pattern is a shell's glob, or a list of nodes as Slurm prints one, such as `login,gpu[08-12,20]`.
bool matches_host(std::string_view pattern, const std::string& host);

}  // namespace perdix::client
