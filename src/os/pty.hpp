#pragma once

#include <termios.h>

#include <optional>

#include "os/files.hpp"

namespace perdix::os {

/// A new pseudo-terminal, which is nobody's controlling terminal yet.
struct Pty {
  Fd master;  // Non-blocking.
  Fd slave;
  Path path;
};

/// Without `modes` it has the usual ones, and takes its input to be UTF-8.
Pty open_pty(int columns, int rows, const std::optional<termios>& modes = std::nullopt);

void set_size(const Fd& terminal, int columns, int rows);

}  // namespace perdix::os
