#include "views/kernel_text.hpp"

namespace perdix::views {
namespace {

constexpr std::string_view kNotePrefix = "perdix: ";

}  // namespace

KernelText::KernelText(output::Output::Sink lines, Note note, std::size_t max_threads)
    : lines_(std::move(lines)),
      note_(std::move(note)),
      pool_([this](const auto& rendering, auto& decoder) { deliver(rendering, decoder); }, max_threads) {}

void KernelText::report(streams::Key stream, const std::string& name, const streams::Gap& gap) {
  // Other writers' records go on after a drop.
  if (gap.reason != "dropped") end(stream);
  note(name + ": " + describe(gap));
}

void KernelText::end(streams::Key stream) {
  drain();
  if (const auto decoder = decoders_.extract(stream)) decoder.mapped().finish(sink_);
  lines_.flush();
}

void KernelText::note(const std::string& message) {
  drain();
  note_(message);
}

void KernelText::deliver(const records::Rendering& rendering, records::Decoder& decoder) {
  try {
    rendering.pass_on(decoder, sink_);
  } catch (const records::Corrupt& error) {
    lines_.flush();
    note_(std::string("some kernel lines cannot be read: ") + error.what());
  }
  lines_.flush();
}

void KernelText::take(const records::Record& record) {
  if (record.level == Level::error) return;  // A failed assert, which the driver prints itself.
  if (record.level != Level::warning) return lines_.write(record.text);
  lines_.flush();
  for (std::string_view rest = record.text; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.starts_with(kNotePrefix)) line.remove_prefix(kNotePrefix.size());
    note_(std::string(line));
  }
}

}  // namespace perdix::views
