#pragma once

#include <functional>
#include <map>

#include "output/output.hpp"
#include "records/render_pool.hpp"
#include "streams/stream.hpp"

namespace perdix::views {

/// Makes the text that `run` shows of kernel streams, in the order in which it is given their frames.
class KernelText {
 public:
  using Note = std::function<void(const std::string&)>;

  /// `lines` gets whole records. Both are called on any of the threads, one at a time, and not after `drain`.
  KernelText(output::Output::Sink lines, Note note, std::size_t max_threads);

  // These throw what `lines` has thrown.
  void add(streams::Key stream, std::string_view frames) { pool_.add(frames, decoders_[stream]); }
  void report(streams::Key stream, const std::string& name, const streams::Gap& gap);
  void end(streams::Key stream);
  void note(const std::string& message);
  void drain() { pool_.drain(); }

  bool is_drained() const { return pool_.is_drained(); }

 private:
  void deliver(const records::Rendering& rendering, records::Decoder& decoder);
  void take(const records::Record& record);

  output::Output lines_;
  Note note_;
  records::Decoder::Sink sink_ = [this](const records::Record& record) { take(record); };
  std::map<streams::Key, records::Decoder> decoders_;
  records::RenderPool pool_;
};

}  // namespace perdix::views
