// A named cursor's file, and the unfinished text that it carries from one reader to the next.
#include <fstream>

#include "cursors/file.hpp"
#include "cursors/packing.hpp"
#include "fuzz/target.hpp"
#include "output/transcript.hpp"
#include "text/sanitizer.hpp"

namespace perdix::fuzz {
namespace {

/// Saves a state, and returns the file that it makes.
os::Path save_to(const cursors::File& file, const cursors::State& state, const os::Path& folder) {
  file.save(state);
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".cursor") return entry.path();
  }
  throw std::logic_error("a cursor that is saved has no file");
}

/// Lines of text for a state, and then three bytes for each harm to its file. What lies under a sound checksum is
/// trusted, so this never forges one.
void fuzz_cursor_file(std::string_view bytes) {
  static const os::Path folder = scratch_folder() / "cursors";
  static const cursors::File file(folder, "reader");
  Input input(bytes);
  const auto line = [&] { return std::string(input.take_until("\n")); };
  cursors::State state{.unwritten = line()};
  const std::string host = line();
  // A stage's name ends with its layout. Loading adds that to the names of the stages that were stored without one.
  state.by_host[host].by_key[{1, 2}] = {.name = line(), .held = {{line() + "#1", line(), line()}}};

  const os::Path path = save_to(file, state, folder);
  const std::string whole = os::read_file(path);
  std::string contents = whole;
  while (!input.empty()) {
    const std::uint64_t how = input.number() % 3;
    const std::size_t at = input.number() % (contents.size() + 1);
    const std::string_view value = input.take(1);
    contents.replace(at, how == 0 ? 0 : (how == 1 ? 1 : std::string::npos), value);
  }
  std::ofstream(path) << contents;

  require(cursors::File::names_in(folder).size() <= 1, "one file is one cursor at most");
  const auto loaded = unless_refused([&] { return file.load(); });
  require(loaded.has_value() == (contents == whole), "a cursor is refused if, and only if, its file has changed");
  if (loaded) require_equal(os::read_file(save_to(file, *loaded, folder)), whole, "a cursor is read as it was saved");
}

/// The transcript and the harmless output, by one reader or by a new one after each step.
std::string read_in_turns(const std::vector<Step>& steps, bool changes_reader) {
  std::string out;
  const output::Transcript::Sink sink = [&](const output::Transcript::Settled& line) {
    out.append(line.text).push_back('\n');
  };
  std::optional<output::Transcript> transcript(std::in_place, sink);
  text::EscapeSanitizer filter;
  for (const Step& step : steps) {
    transcript->feed({step.text});
    filter.feed(step.text, out);
    if (step.then == Step::Then::resize) transcript->checkpoint({.columns = step.columns, .rows = step.rows});
    if (!changes_reader) continue;
    const std::string held = cursors::pack(transcript->transcriber, filter);
    transcript.emplace(sink);
    filter = {};
    cursors::unpack(held, transcript->transcriber, filter);
  }
  transcript->finish();
  filter.finish(out);
  return out;
}

void fuzz_cursor_text(std::string_view input) {
  const std::vector<Step> steps = steps_of(input);
  require_equal(read_in_turns(steps, true), read_in_turns(steps, false), "the next reader goes on exactly");
}

Strings cursor_seeds() {
  return {"out\nhost\nname\npage\nstate\ntext\n", "\n\n\n\n\n\n\1\x08\2", "\n\n\n\n\n\n\2\x30"};
}

}  // namespace

Targets cursor_targets() {
  return {{"cursor-file", fuzz_cursor_file, cursor_seeds, {"\n"}, 64, 1000},
          {"cursor-text", fuzz_cursor_text, escape_seeds, escape_words(), 256, 300}};
}

}  // namespace perdix::fuzz
