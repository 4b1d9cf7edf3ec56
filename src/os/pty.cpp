#include "os/pty.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>

namespace perdix::os {

Pty open_pty(int columns, int rows, const std::optional<termios>& modes) {
  Pty pty{Fd::checked(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), "cannot open a pseudo-terminal")};
  std::array<char, 64> path{};
  if (unlockpt(pty.master.get()) != 0 || ptsname_r(pty.master.get(), path.data(), path.size()) != 0) {
    fail("cannot open a pseudo-terminal");
  }
  pty.path = path.data();
  pty.slave = open_file(pty.path, O_RDWR | O_NOCTTY);
  termios usual{};
  tcgetattr(pty.slave.get(), &usual);
  usual.c_iflag |= IUTF8;
  tcsetattr(pty.slave.get(), TCSANOW, modes ? &*modes : &usual);
  set_size(pty.master, columns, rows);
  return pty;
}

void set_size(const Fd& terminal, int columns, int rows) {
  const winsize size{static_cast<unsigned short>(rows), static_cast<unsigned short>(columns), 0, 0};
  ioctl(terminal.get(), TIOCSWINSZ, &size);
}

}  // namespace perdix::os
