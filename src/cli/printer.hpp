#pragma once

#include <memory>
#include <optional>

#include "os/fd.hpp"
#include "ring/assembler.hpp"
#include "streams/stream.hpp"
#include "terminal/size.hpp"

namespace perdix::cli {

/// Where a read's records go. Streams are numbered from 0 in the order in which they are added.
class Printer {
 public:
  Printer() = default;
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  virtual ~Printer() = default;

  virtual void add(const streams::Info& info) = 0;
  /// Leaves out the first lines of the transcript, if this printer makes one.
  virtual void skip_transcript(std::size_t /*stream*/, detail::u64 /*lines*/) {}
  /// Says where the stream's first event lies, just before passing it on.
  virtual void start(std::size_t /*stream*/, streams::Position /*position*/) {}
  virtual void record(std::size_t stream, const ring::Record& record) = 0;
  /// Text of ours that makes up for records which a filter left out: a line end, or a change of colour.
  virtual void mend(std::size_t stream, const ring::Record& mending) { record(stream, mending); }
  virtual void gap(std::size_t /*stream*/, const streams::Gap& /*gap*/) {}
  virtual void checkpoint(std::size_t /*stream*/, const streams::Checkpoint& /*checkpoint*/) {}
  virtual void end(std::size_t /*stream*/, const streams::Ending& /*ending*/) {}

  /// A follower has read all that there is. Returns how soon to say so again if nothing comes.
  virtual os::Timeout idle() { return std::nullopt; }
  /// There is no more for now: show what there is.
  virtual void flush() {}
  virtual void resize(terminal::Size /*size*/) {}
  /// There is no more at all.
  virtual void finish() { flush(); }
};

enum class TextStyle {
  raw,     // The bytes as they are.
  fitted,  // One stream as its text, and several merged under their names.
  runs,    // As `fitted`, but a new run of the one stream goes on where the last left off.
};

std::unique_ptr<Printer> make_text_printer(TextStyle style);
/// `joins_runs` is as TextStyle::runs.
std::unique_ptr<Printer> make_plain_printer(bool joins_runs);
std::unique_ptr<Printer> make_json_printer();

}  // namespace perdix::cli
