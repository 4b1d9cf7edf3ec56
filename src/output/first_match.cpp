#include "output/first_match.hpp"

#include <utility>

#include "format/metrics.hpp"
#include "output/output.hpp"

namespace perdix::output {
namespace {

std::optional<std::int64_t> step_in(const records::Record& record) {
  // A finding has a step, but no metrics.
  if (const std::optional<format::Alarm> alarm = record.alarm()) return alarm->step;
  return format::step_of(record.metrics());
}

}  // namespace

FirstMatch::FirstMatch(const text::Regex& regex, std::string title, LineSearch::Options options)
    : title_(std::move(title)),
      search_(regex, title_, options, [this](std::string_view bytes) { printed_.append(bytes); }) {}

void FirstMatch::record(const records::Record& record) {
  if (found_) return;
  transcript_.transcriber.set_stamp({record.time, step_in(record)});
  transcript_.feed(record);
}

void FirstMatch::checkpoint(const streams::Checkpoint& checkpoint) {
  if (!found_) transcript_.checkpoint(checkpoint);
}

void FirstMatch::gap(const streams::Gap& gap) {
  if (!found_) transcript_.break_line();  // The match can be among the lines that this gives out.
  if (!found_) complain(title_ + ": " + describe(gap));
}

void FirstMatch::finish() {
  if (!found_) transcript_.finish();
  if (!found_ && stamp_) found_ = {std::move(printed_), *stamp_};
}

void FirstMatch::settle(const Transcript::Settled& line) {
  if (found_) return;
  search_.feed(line.text);
  if (line.continues()) return;
  search_.feed("\n");
  search_.finish();
  if (!search_.has_matched()) return;
  if (!stamp_) stamp_ = line.line->note.stamp;
  if (!search_.owes_context()) found_ = {std::move(printed_), *stamp_};
}

}  // namespace perdix::output
