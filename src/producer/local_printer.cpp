#include "producer/local_printer.hpp"

#include <cstdio>

namespace perdix::producer {

using namespace std::chrono_literals;
using records::FrameKind;

void LocalPrinter::add(const ring::Pages& pages) {
  ring::Pages own = ring::Pages::adopt(pages.file());
  if (own.identity().index == ring::kHostRing) definitions_ = ring::Definitions(own.annex());
  rings_.add(ring::FrameReader(std::move(own)));
}

/// Through stdio, to fall in line with what the program prints itself.
void LocalPrinter::put(std::string_view text) {
  has_failed_ |= std::fwrite(text.data(), 1, text.size(), stdout) != text.size();
}

void LocalPrinter::take_token(const detail::TokenRecord& record) {
  const auto [found, is_new] = detokenizers_.try_emplace(record.stream);
  std::optional<tokens::Detokenizer>& detokenizer = found->second;
  if (is_new) detokenizer.emplace(definitions_.vocabulary(record.vocabulary), Decoding{});  // A daemon had its start.
  if (!detokenizer) return;
  std::string text;
  if (record.token == detail::kRowEnd) detokenizer->finish(text);
  if (record.token == detail::kRowEnd || !detokenizer->feed(record.token, text)) detokenizer.reset();
  put(text);
}

void LocalPrinter::finish_tokens(ring::u32 stream) {
  if (detokenizers_.contains(stream)) take_token({.stream = stream, .token = detail::kRowEnd});
  detokenizers_.erase(stream);
}

void LocalPrinter::take(ring::u32 ring, const records::Frame& frame) {
  const records::Decoder::Sink to_output = [this](const records::Record& record) { put(record.text); };
  if (frame.kind().holds == records::Kind::Holds::records) {
    const std::string* definition = frame.kind().has_format ? definitions_.find(ring, frame.format().id) : nullptr;
    if (definition != nullptr) decoder_.feed(ring::Definitions::frame_for(frame, *definition), to_output);
    if (definition != nullptr || !frame.kind().has_format) return decoder_.feed(frame.bytes(), to_output);
    has_failed_ = true;
  }
  switch (frame.header().kind) {
    case FrameKind::definition: definitions_.learn(ring, frame); break;
    case FrameKind::decoding: {
      streams::Tokens tokens = ring::parse_decoding(frame);
      detokenizers_[frame.header().stream].emplace(definitions_.vocabulary(tokens.vocabulary),
                                                   std::move(tokens.decoding));
      break;
    }
    case FrameKind::tokens:
      frame.for_each_token([this](const detail::TokenRecord& record) { take_token(record); });
      break;
    case FrameKind::end: finish_tokens(frame.header().stream); break;
    case FrameKind::close: decoder_.finish(to_output); break;
    default: break;
  }
}

os::Timeout LocalPrinter::print() {
  has_failed_ = false;
  std::size_t bytes = 0;
  while (bytes < detail::kLargestFrame) {
    const auto taken = rings_.next(buffer_.data());
    if (!taken) break;
    bytes += taken->frame.bytes().size();
    take(taken->ring, taken->frame);
  }
  if (bytes != 0 && (std::fflush(stdout) != 0 || has_failed_)) rings_.count_discard();
  rings_.release();

  if (bytes != 0 || !rings_.prepare_to_sleep()) return 0ms;
  return rings_.has_device_ring() ? os::Timeout(2ms) : std::nullopt;
}

}  // namespace perdix::producer
