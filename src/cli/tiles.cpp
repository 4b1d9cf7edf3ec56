#include <algorithm>
#include <filesystem>
#include <limits>

#include "cli/shared_flags.hpp"
#include "client/location.hpp"
#include "client/reader.hpp"
#include "flags/values.hpp"
#include "os/files.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"
#include "tiles/collector.hpp"
#include "tiles/drawing.hpp"
#include "tiles/npy.hpp"

namespace perdix::cli {
namespace {

constexpr std::size_t kMaxLabelsNamed = 8;

/// Also as a heading gives it, in brackets and with spaces.
records::Index3 parse_program(const std::string& typed) {
  std::string text = typed;
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
  records::Index3 program{};
  std::string_view rest = text;
  for (detail::u32& coordinate : program) {
    const std::size_t comma = rest.find(',');
    const std::optional<detail::u32> number = flags::parse_number<detail::u32>(rest.substr(0, comma));
    if (!number) break;
    coordinate = *number;
    if (comma == std::string_view::npos) return program;
    rest.remove_prefix(comma + 1);
  }
  throw WrongUsage(streams::quoted(typed) + " is not a program's id, such as 3 or 3,1,0");
}

streams::Info only_match(const std::string& name, const client::Location& location) {
  client::Reader reader({.patterns = {name}, .single = true, .last_bytes = 0}, location);
  while (const std::optional<protocol::Message> message = reader.next()) {
    if (const streams::Info* info = client::info_in(*message)) return *info;
  }
  streams::refuse_no_match(name, {});
}

/// The one that was opened during this run of the job. Times tell that also of streams from other hosts.
streams::Info kernel_stream_of(const streams::Info& job, const client::Location& location) {
  const std::string& name = job.definition.name;
  const detail::u64 began = job.definition.first_opened();
  detail::u64 next_run = std::numeric_limits<detail::u64>::max();
  std::vector<streams::Info> found = location.list({.patterns = {name}, .every_run = true});
  for (const streams::Info& other : found) {
    const detail::u64 opened = other.definition.first_opened();
    if (other.definition.name == name && opened > began) next_run = std::min(next_run, opened);
  }
  std::erase_if(found, [&](const streams::Info& other) {
    const detail::u64 opened = other.definition.first_opened();
    return !other.definition.name.starts_with(name + "/kernels") || opened < began || opened > next_run;
  });
  const std::string subject = "the job " + streams::quoted(job.title());
  if (found.empty()) {
    throw Error(subject + " has no kernel stream: it did not run under 'perdix run --kernels', or no kernel printed");
  }
  if (found.size() > 1) {
    streams::refuse_several(subject + " has " + std::to_string(found.size()) + " kernel streams",
                            {found[0].title(), found[1].title()});
  }
  return found.front();
}

/// Returns the stream's latest state.
streams::Info collect(const std::string& name, const client::Location& location, tiles::Collector& collector) {
  streams::Info stream = only_match(name, location);
  if (stream.definition.labels.contains("command")) stream = kernel_stream_of(stream, location);
  client::Reader reader(client::read_of({stream}), location);
  while (const std::optional<protocol::Message> message = reader.next()) {
    if (const streams::Info* info = client::info_in(*message)) stream = *info;
    if (const auto* event = std::get_if<streams::Event>(&*message)) collector.take(*event);
  }
  return stream;
}

void warn_of_losses(const streams::Info& stream, const tiles::Collector::Contents& contents) {
  const auto warn = [&stream](const std::string& text) { output::complain(stream.title() + ": " + text); };
  for (const auto& [reason, gap] : contents.gaps) warn(describe(gap) + ", so elements or whole tiles are missing");
  if (stream.ending && (stream.ending->lost || !stream.ending->reason.empty())) warn(describe(*stream.ending));
  if (contents.unreadable != 0) {
    warn("left out " + streams::counted(contents.unreadable, "line") + " that Triton's layout does not fit, such as " +
         streams::quoted(contents.unreadable_format) + "; a % in a label has to be written as %%");
  }
}

[[noreturn]] void refuse_no_tile(const streams::Info& stream, const tiles::Collector::Contents& contents) {
  const std::string title = streams::quoted(stream.title());
  if (contents.labels.empty()) {
    const std::string cause =
        contents.kernel_records == 0
            ? " has no record from a kernel; 'perdix run --kernels' captures them"
            : " has " + streams::counted(contents.kernel_records, "record") +
                  " from kernels, but no element that Triton's tl.device_print(LABEL, TENSOR) printed";
    throw Error(title + cause + (stream.ending ? "" : ". It is still live"));
  }
  std::string text = "no tile of " + title + " matches; it has " + streams::counted(contents.labels.size(), "label");
  std::size_t named = 0;
  for (const std::string& label : contents.labels) {
    if (named++ == kMaxLabelsNamed) break;
    text += (named == 1 ? " (" : ", ") + streams::quoted(label);
  }
  text += named > kMaxLabelsNamed ? ", ...)" : ")";
  const std::string first = std::to_string(*contents.launches.begin());
  const std::string last = std::to_string(*contents.launches.rbegin());
  throw Error(text + (first == last ? " in launch " + first : " in launches " + first + " to " + last));
}

void refuse_earlier_tiles(const os::Path& folder) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (!tiles::FileNames::is_one(name)) continue;
    throw Error(streams::quoted(folder.string()) + " already holds tiles, such as " + streams::quoted(name) +
                "; remove them or name another folder");
  }
}

void save_tiles(tiles::Collector& collector, const os::Path& folder) {
  tiles::FileNames names;
  collector.for_each_tile([&](const tiles::Tile& tile) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw os::SystemError("cannot make the folder " + streams::quoted(folder.string()), error.value());
    os::replace_file(folder / names.next(tile), npy_of(tile));
  });
}

std::size_t print_tiles(tiles::Collector& collector, const std::optional<std::string>& folder, bool in_full) {
  tiles::FileNames names;
  output::Output out;
  std::string_view between;
  const std::size_t count = collector.for_each_tile([&](const tiles::Tile& tile) {
    out.write(std::exchange(between, "\n"));
    out.write(heading(tile));
    out.write(draw(tile, in_full));
    if (folder) out.write("saved as " + streams::escaped((os::Path(*folder) / names.next(tile)).string()) + '\n');
  });
  out.flush();
  return count;
}

}  // namespace

int show_tiles(Flags& flags) {
  std::string name;
  tiles::Selection selection;
  std::optional<std::string> folder;
  bool in_full = false;
  Patterns hosts;
  flags.positional("NAME", name, "A job that ran with --kernels, or its kernel stream")
      .required()
      .completes(Kind::stream);
  const auto take_program = [&selection](const std::string& text) { selection.program = parse_program(text); };
  flags.option("--label", "TEXT", selection.label, "Only tiles with this label");
  flags.option("--program", "X[,Y[,Z]]", take_program, "Only this program's tiles");
  flags.option("--launch", "NUMBER", take_number(selection.launch, "launch"), "Only this launch's tiles");
  flags.option("--print", "NUMBER", take_number(selection.print, "print"), "Only this print of a loop, from 1");
  flags.toggle("--full", in_full, "Every element, also of tiles with over 1,000");
  flags.option("--npy", "DIR", folder, "Also save each tile there, for numpy.load");
  add_hosts(flags, hosts);
  flags.parse();
  if (folder && folder->empty()) throw WrongUsage("--npy needs a folder's name");
  if (folder) refuse_earlier_tiles(*folder);

  tiles::Collector collector(selection);
  const streams::Info stream = collect(name, locate(hosts, {name}), collector);
  warn_of_losses(stream, collector.contents());
  // First, so that all are saved even if the reader of the output leaves early, as `head` does.
  if (folder) save_tiles(collector, *folder);
  if (print_tiles(collector, folder, in_full) == 0) refuse_no_tile(stream, collector.contents());
  return 0;
}

}  // namespace perdix::cli
