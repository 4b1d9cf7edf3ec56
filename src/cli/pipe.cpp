#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "cli/commands.hpp"
#include "output/output.hpp"
#include "producer/core.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

using detail::ProducerCore;

// A read fits one frame of the default ring, and so is one record.
constexpr std::size_t kReadBytes = std::size_t{128} << 10;
constexpr std::chrono::seconds kTimeForLastWords{2};

volatile std::sig_atomic_t caught_signal = 0;
int caught_event = -1;

/// Standard input. Ctrl-C reaches a whole pipeline, and what its writer says then is often what matters most, so the
/// first signal leaves some time to read on. A second ends the command at once.
class Input {
 public:
  Input() {
    caught_event = event_.get();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action{};
      if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
      action.sa_flags = static_cast<int>(SA_RESETHAND);
      action.sa_handler = [](int number) {
        caught_signal = number;
        os::raise_event(caught_event);
      };
      sigaction(signal, &action, nullptr);
    }
  }

  /// Whether the input has neither ended nor failed.
  bool may_go_on() const { return may_go_on_; }
  void give_up() { may_go_on_ = false; }

  /// Empty at the end. Throws Interrupted if the end does not come in time.
  std::string_view read() {
    if (!deadline_) {
      std::array<pollfd, 2> events{{{STDIN_FILENO, POLLIN, 0}, {event_.get(), POLLIN, 0}}};
      os::wait_for_any(events, std::nullopt);
      if (caught_signal != 0) deadline_ = os::Clock::now() + kTimeForLastWords;
    }
    if (deadline_ &&
        (os::Clock::now() > *deadline_ || !os::wait_for(STDIN_FILENO, POLLIN, *deadline_ - os::Clock::now()))) {
      throw output::Interrupted(caught_signal);
    }
    const std::string_view bytes = os::read_some(STDIN_FILENO, buffer_, "standard input");
    may_go_on_ = !bytes.empty();
    return bytes;
  }

 private:
  os::Fd event_ = os::make_event();
  bool may_go_on_ = true;
  std::optional<os::Clock::time_point> deadline_;
  std::vector<char> buffer_ = std::vector<char>(kReadBytes);
};

/// Throws if not all of the input is in history.
void store(const std::string& name, Input& input, bool tee) {
  ProducerCore& producer = ProducerCore::create({}, ProducerCore::Manner::pipe);
  const detail::WriterState stream = producer.open({.name = name, .exclusive = true});
  if (!producer.stored_name(stream.stream) && producer.failure().empty()) {
    producer.close();
    throw Error(streams::quoted(name) + " is live; choose another name, or wait for it to end");
  }

  const Writer out = detail::WriterAccess::make(stream);
  bool storing = true;
  try {
    for (std::string_view bytes; storing && !(bytes = input.read()).empty();) {
      storing = out.write(bytes);
      if (tee) output::print(bytes);
    }
  } catch (const std::exception& error) {
    input.give_up();
    producer.close_stream(stream.stream, {.reason = std::string("its input was cut short: ") + error.what()});
    producer.close();
    throw;
  }
  if (!producer.close() || !storing) throw Error("not all of the input is in history: " + producer.failure());
}

}  // namespace

int pipe(Flags& flags) {
  std::string name;
  bool tee = false;
  flags.positional("NAME", name, "The stream's name, such as train/loss").required().completes(Kind::stream);
  flags.toggle("--tee", tee, "Copy it to standard output too");
  flags.parse();
  name = streams::expand_name(name);
  streams::check_name(name);
  Input input;
  int status = 0;
  try {
    store(name, input, tee);
  } catch (const Error& error) {
    if (!tee || !input.may_go_on()) throw;
    // The pipeline goes on without history: logging never takes a job down.
    output::complain(error.what());
    for (std::string_view bytes; !(bytes = input.read()).empty();) output::print(bytes);
    status = 1;
  }
  if (caught_signal != 0) throw output::Interrupted(caught_signal);
  return status;
}

}  // namespace perdix::cli
