#pragma once

#include "feed/feed.hpp"
#include "history/fixture.hpp"

namespace perdix::history {

/// A server's history: a stream for each request.
class Requests : public History {
 protected:
  static std::string reply_to(u32 request) { return "reply " + std::to_string(request); }

  /// Stores more streams in one batch, each with its reply. They are numbered from 1.
  void serve(u32 count, bool ends = true) {
    for (const u32 last = served + count; served < last;) {
      ++served;
      writer().open(served, {.name = "req/" + std::to_string(served), .opened = ++time});
      add({1, served}, reply_to(served));
      if (ends) writer().end(served, {}, ++time);
    }
    commit();
  }

  u32 served = 0;
};

}  // namespace perdix::history
