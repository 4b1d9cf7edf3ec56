#include <unistd.h>

#include <array>

#include "cli/commands.hpp"
#include "client/jobs.hpp"
#include "protocol/job_connection.hpp"
#include "streams/name.hpp"
#include "terminal/keys.hpp"

namespace perdix::cli {
namespace {

constexpr std::size_t kLongestText = std::size_t{8} << 20;

std::string read_text() {
  std::string text;
  std::array<char, 65536> buffer{};
  for (std::string_view bytes; !(bytes = os::read_some(STDIN_FILENO, buffer, "standard input")).empty();) {
    text += bytes;
    if (text.size() > kLongestText) throw Error("the text is longer than 8 MiB; nothing was sent");
  }
  return text;
}

}  // namespace

int send(Flags& flags) {
  std::string name;
  std::optional<std::string> text;
  protocol::Send request;
  const auto add_key = [&request](const std::string& key) {
    if (!terminal::parse_key(key))
      throw Error(streams::quoted(key) + " is no key; keys are as in tmux: Escape, C-c, Up");
    request.keys.push_back(key);
  };
  flags.positional("NAME", name, "The job").required().completes(Kind::stream);
  flags.positional("TEXT", text, "Typed as it is, as a paste if the job asked for that; - reads standard input");
  flags.toggle("--type", request.is_typed, "Type the text as keys, never as a paste: for vim's commands, or a menu");
  flags.option("-k,--key", "KEY", add_key, "A key after the text, as in tmux: Escape, C-c, Up")
      .repeatable()
      .completes(Kind::key);
  flags.toggle("--enter", request.enter, "Enter at the end, 200 ms after the job has read the rest");
  flags.parse();
  if (!text && request.keys.empty() && !request.enter)
    throw WrongUsage("there is nothing to send: give TEXT, --key or --enter");
  if (text == "-") text = read_text();

  const streams::Info job = client::find_stream(name);
  const std::string title = streams::quoted(job.title());
  if (job.definition.imported) client::refuse_remote(job);
  if (job.definition.job == streams::Job::none)
    throw Error(title + " is no job; only what 'perdix run' starts takes input");
  if (job.ending || job.lingers()) throw Error(title + " has ended");
  if (job.definition.job == streams::Job::pipes)
    throw Error(title + " has no terminal; 'perdix run' gives it one with -d or -t");

  const protocol::Instance instance = protocol::Instance::from_environment();
  protocol::JobConnection remote(instance, job.key);
  // First, or a call that the input brings about would be cleared with it.
  if (job.attention) protocol::look_at(instance, job.key);
  if (text) remote.post(protocol::Pasted{*text});
  if (!remote.call(request)) throw Error(title + " ended before it had taken all of the input");
  return 0;
}

}  // namespace perdix::cli
