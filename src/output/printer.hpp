#pragma once

#include <memory>
#include <optional>

#include "client/consumer.hpp"
#include "cursors/state.hpp"
#include "os/fd.hpp"
#include "output/output.hpp"
#include "terminal/size.hpp"

namespace perdix::output {

using client::put;
using cursors::HeldByStream;

/// A consumer that writes to standard output, or leads to one that does.
class Printer : public client::Consumer {
 public:
  /// Leaves out the first lines of the transcript, if this printer makes one.
  virtual void skip_transcript(std::size_t /*stream*/, detail::u64 /*lines*/) {}
  /// Text of ours that makes up for records which a filter left out: a line end, or a change of colour.
  virtual void mend(std::size_t stream, const records::Record& mending) { record(stream, mending); }

  /// Whether it makes a job's lines from its screen, and so needs the bytes that a filter leaves out at the start.
  virtual bool draws_screens() const { return false; }
  virtual void set_scene(std::size_t /*stream*/, std::string_view /*bytes*/) {}

  /// A follower has read all that there is. Returns how soon to say so again if nothing comes.
  virtual os::Timeout idle() { return std::nullopt; }
  /// There is no more for now: show what there is.
  virtual void flush() {}
  /// Tells the user of something that is no stream's, after all that came before it.
  virtual void tell(const std::string& notice) {
    flush();
    complain(notice);
  }
  virtual void resize(terminal::Size /*size*/) {}
  /// There is no more at all.
  virtual void finish() { flush(); }

  // With a named cursor there is no `finish`, since the next reader goes on with what this one holds back.

  /// Adds what is held back. It follows a `flush`.
  virtual void keep(HeldByStream& /*held*/) {}
  /// Takes back the parts that `keep` added, before any record.
  virtual void resume(HeldByStream& /*held*/) {}
  /// All that there is has been read, and the reader will not wait for more.
  virtual void settle() {}
  /// Puts the terminal in order.
  virtual void leave() {}
};

/// Passes everything on to another printer.
class ForwardingPrinter : public Printer {
 public:
  explicit ForwardingPrinter(Printer& next) : next_(next) {}

  void add(std::size_t stream, const streams::Info& info) override { next_.add(stream, info); }
  void skip_transcript(std::size_t stream, detail::u64 lines) override { next_.skip_transcript(stream, lines); }
  void start(std::size_t stream, streams::Position position) override { next_.start(stream, position); }
  void record(std::size_t stream, const records::Record& record) override { next_.record(stream, record); }
  void mend(std::size_t stream, const records::Record& mending) override { next_.mend(stream, mending); }
  void gap(std::size_t stream, const streams::Gap& gap) override { next_.gap(stream, gap); }
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    next_.checkpoint(stream, checkpoint);
  }
  void end(std::size_t stream, const streams::Ending& ending) override { next_.end(stream, ending); }
  bool draws_screens() const override { return next_.draws_screens(); }
  void set_scene(std::size_t stream, std::string_view bytes) override { next_.set_scene(stream, bytes); }
  os::Timeout idle() override { return next_.idle(); }
  void flush() override { next_.flush(); }
  void tell(const std::string& notice) override { next_.tell(notice); }
  void resize(terminal::Size size) override { next_.resize(size); }
  void finish() override { next_.finish(); }
  void keep(HeldByStream& held) override { next_.keep(held); }
  void resume(HeldByStream& held) override { next_.resume(held); }
  void settle() override { next_.settle(); }
  void leave() override { next_.leave(); }

 private:
  Printer& next_;
};

/// What stands before each line.
struct Labels {
  bool times = false;
  bool names = false;  // Even while there is only one stream.
};

enum class TextStyle {
  raw,     // The bytes as they are.
  fitted,  // One stream as its text, and several merged under their names.
  runs,    // As `fitted`, but a new run of the one stream goes on where the last left off.
};

std::unique_ptr<Printer> make_text_printer(TextStyle style, Labels labels, Output output);

enum class PlainStyle {
  at_once,  // All the streams come before any record, and no reader goes on from this one.
  fitted,   // This and the next are as TextStyle's.
  runs,
};

std::unique_ptr<Printer> make_plain_printer(PlainStyle style, Labels labels, Output output);
std::unique_ptr<Printer> make_json_printer(Output output);

/// Prints a job's screen as text once it has been given all of a Read with `single` and `screens`, and no `last_bytes`.
/// Throws for a stream that is not a job on a terminal.
std::unique_ptr<Printer> make_screen_printer();

}  // namespace perdix::output
