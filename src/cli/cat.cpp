#include <algorithm>

#include "cli/reading.hpp"
#include "os/clock.hpp"

namespace perdix::cli {
namespace {

std::unique_ptr<Printer> printer_for(const CatOptions& options) {
  const bool for_ever = options.follow == protocol::Follow::forever;
  if (options.json) return make_json_printer();
  if (options.plain) return make_plain_printer(for_ever);
  if (options.raw) return make_text_printer(TextStyle::raw);
  return make_text_printer(for_ever ? TextStyle::runs : TextStyle::fitted);
}

Filter filter_for(const CatOptions& options) {
  const detail::u64 now = os::wall_time();
  return {.earliest = options.since ? now - std::min<detail::u64>(now, options.since->count()) : 0,
          .lowest = options.level};
}

}  // namespace

void print_streams(const CatOptions& options, std::optional<detail::u64> lines) {
  const bool for_ever = options.follow == protocol::Follow::forever;
  const protocol::Read request{
      .patterns = options.patterns, .single = options.raw, .may_be_empty = for_ever, .follow = options.follow};
  const std::unique_ptr<Printer> printer = printer_for(options);
  const Filter filter = filter_for(options);
  std::optional<Tty> tty;
  if (screen_size() && !options.raw && !options.plain && !options.json) tty.emplace(Tty::Keys::ignored);
  if (lines) {
    read_last_lines(request, {.lines = *lines, .of_transcript = options.plain}, *printer, tty ? &*tty : nullptr,
                    filter);
  } else {
    read(request, *printer, tty ? &*tty : nullptr, filter);
  }
}

int cat(const CatOptions& options) {
  print_streams(options, std::nullopt);
  return 0;
}

}  // namespace perdix::cli
