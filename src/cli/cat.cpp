#include "cli/reading.hpp"

namespace perdix::cli {

void print_streams(const CatOptions& options, std::optional<detail::u64> lines) {
  const bool for_ever = options.follow == protocol::Follow::forever;
  const protocol::Read request{
      .patterns = options.patterns, .single = options.raw, .may_be_empty = for_ever, .follow = options.follow};
  const TextStyle fitted = for_ever ? TextStyle::runs : TextStyle::fitted;
  const std::unique_ptr<Printer> printer =
      options.json ? make_json_printer() : make_text_printer(options.raw ? TextStyle::raw : fitted);
  std::optional<Tty> tty;
  if (screen_size() && !options.raw && !options.json) tty.emplace(Tty::Keys::ignored);
  if (lines) {
    read_last_lines(request, {*lines}, *printer, tty ? &*tty : nullptr);
  } else {
    read(request, *printer, tty ? &*tty : nullptr);
  }
}

int cat(const CatOptions& options) {
  print_streams(options, std::nullopt);
  return 0;
}

}  // namespace perdix::cli
