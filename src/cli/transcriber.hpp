#pragma once

#include <utility>

#include "ring/assembler.hpp"
#include "text/line_builder.hpp"

namespace perdix::cli {

/// Makes one stream's transcript from its records, the same for a tail that counts its lines as for the printer.
struct Transcriber {
  explicit Transcriber(text::Page::Sink sink) : page(std::move(sink)) {}
  Transcriber(const Transcriber&) = delete;
  Transcriber& operator=(const Transcriber&) = delete;

  void feed(const ring::Record& record) {
    if (record.text.empty()) return;
    if (record.role != role) builder.break_line();
    role = record.role;
    builder.feed(record.text, record.level);
  }

  text::Page page;
  text::LineBuilder builder{page};
  Role role = Role::none;
};

}  // namespace perdix::cli
