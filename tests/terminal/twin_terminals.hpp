#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <optional>

#include "client/jobs.hpp"
#include "os/fd.hpp"
#include "os/files.hpp"
#include "protocol/job_connection.hpp"
#include "support/tmux.hpp"
#include "terminal/size.hpp"

namespace perdix::test {

/// A job and a tmux pane that do nothing, so that a test can write the same bytes to both their terminals.
class TwinTerminals : public TmuxSandbox {
 protected:
  void start(terminal::Size size) {
    job_.reset();  // Or this process would count as one of the job's.
    if (!name_.empty()) output_of({"kill", "-s", "KILL", name_});
    name_ = "twin" + std::to_string(++count_);
    const std::string idle = "stty raw -echo; tty > '" + (folder() / name_).native() + "'$0; exec sleep 600";
    start_pane(name_, size.columns, size.rows, {"sh", "-c", idle, "-tmux"});
    output_of({"run", "-d", "-n", name_, "--", "sh", "-c", idle, "-perdix"});
    pane_ = open_terminal(name_ + "-tmux");
    job_ = open_terminal(name_ + "-perdix");
    holder_.emplace(protocol::Instance::from_environment(), client::find_stream(name_, std::nullopt).key);
    resize(size);
  }

  void resize(terminal::Size size) {
    size_ = size;
    tmux({"resize-window", "-t", target(), "-x", std::to_string(size.columns), "-y", std::to_string(size.rows)});
    holder_->post(protocol::Resize{size.columns, size.rows});
    EXPECT_TRUE(eventually([&] {
      winsize now{};
      return ioctl(job_.get(), TIOCGWINSZ, &now) == 0 && terminal::Size{now.ws_col, now.ws_row} == size;
    }));
  }

  /// Returns once both have taken the bytes in. Where they then say that their cursors are must be the same.
  void write(const std::string& bytes) {
    for (const os::Fd* terminal : {&pane_, &job_})
      os::write_all(terminal->get(), bytes + "\x1b[6n\x1b[5n", "a terminal");
    pane_cursor_ = read_cursor(pane_);
    job_cursor_ = read_cursor(job_);
  }

  static std::string without_end(std::string text, const char* spaces = " \n") {
    return text.erase(text.find_last_not_of(spaces) + 1);
  }

  std::string pane_screen() const { return without_end(screen(name_)); }
  std::string job_screen() const { return without_end(as_letters(output_of({"cat", "--screen", name_}))); }
  /// Its history and screen, with wrapped rows joined.
  std::string pane_lines() const { return tmux({"capture-pane", "-p", "-J", "-S", "-", "-t", target()}); }
  std::string job_lines() const { return as_letters(output_of({"cat", "--plain", name_})); }

  terminal::Size size_{};
  terminal::Point pane_cursor_;
  terminal::Point job_cursor_;

 private:
  std::string target() const { return "=" + name_ + ":"; }

  /// tmux captures line drawing as the letters that stand for it.
  static std::string as_letters(std::string text) {
    for (const std::string_view pair : {"l┌", "k┐", "m└", "j┘", "q─", "x│"}) {
      for (std::size_t at = 0; (at = text.find(pair.substr(1), at)) != std::string::npos;) {
        text.replace(at, pair.size() - 1, 1, pair[0]);
      }
    }
    return text;
  }

  os::Fd open_terminal(const std::string& file) const {
    std::string path;
    EXPECT_TRUE(eventually([&] {
      if (std::filesystem::exists(folder() / file)) path = os::read_file(folder() / file);
      return path.ends_with('\n');
    }));
    return os::Fd(open(without_end(path).c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  }

  static terminal::Point read_cursor(const os::Fd& terminal) {
    std::string answers;
    std::array<char, 256> buffer{};
    while (answers.find("R\x1b[0n") == std::string::npos) {
      if (!os::wait_for(terminal.get(), POLLIN, kDeadline)) throw std::runtime_error("a terminal does not answer");
      answers += os::read_some(terminal.get(), buffer, "a terminal");
    }
    const std::size_t begin = answers.rfind('[', answers.find("R\x1b[0n")) + 1;
    return {std::stoi(answers.substr(answers.find(';', begin) + 1)), std::stoi(answers.substr(begin))};
  }

  int count_ = 0;
  std::string name_;
  os::Fd pane_;
  os::Fd job_;
  std::optional<protocol::JobConnection> holder_;
};

}  // namespace perdix::test
