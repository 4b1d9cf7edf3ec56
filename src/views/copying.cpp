#include "views/copying.hpp"

#include <sys/mman.h>

#include "os/process.hpp"
#include "shell/tmux.hpp"
#include "text/sanitizer.hpp"
#include "utf8/base64.hpp"

namespace perdix::views {
namespace {

/// By default tmux ignores a program's OSC 52. `-w` has it set the outer terminal's clipboard itself.
void load_tmux_buffer(std::string_view text) {
  const os::Fd file = os::Fd::checked(memfd_create("perdix-copy", MFD_CLOEXEC), "cannot keep the copied text");
  os::write_at(file, 0, text, "the copied text");
  shell::tmux({"load-buffer", "-w", "-"}, file.get());
}

}  // namespace

std::string copy_lines(Console& console, const overview::Pager::Excerpt& excerpt) {
  console.write("\x1b]52;c;" + text::to_base64(excerpt.text) + "\a");
  std::string copied = "copied " + streams::counted(excerpt.lines, "line") + " (" +
                       streams::counted(excerpt.text.size(), "byte") + ") to the clipboard";
  if (!os::variable("TMUX")) return copied;
  try {
    load_tmux_buffer(excerpt.text);
    return copied + " and tmux's buffer";
  } catch (const Error& error) {
    return copied + ", but " + text::printable(error.what());
  }
}

}  // namespace perdix::views
