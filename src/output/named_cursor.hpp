#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/location.hpp"
#include "client/merger.hpp"
#include "cursors/choice.hpp"
#include "cursors/file.hpp"
#include "cursors/pruner.hpp"
#include "output/outlet.hpp"
#include "output/printer.hpp"
#include "protocol/messages.hpp"

namespace perdix::output {

/// A reader's side of a named cursor: where its read starts, and the saving of how far its output has got.
class NamedCursor {
 public:
  /// Throws if the cursor is in use or damaged, or the patterns do not choose what the request needs.
  NamedCursor(const std::string& name, const protocol::Read& request, const client::Location& location);

  /// For the printer.
  Output output();
  /// The streams that are older than the cursor, and that it has never read.
  const std::vector<protocol::Bookmark>& backlog() const { return backlog_; }
  /// The read that goes on from its places, but for these of the backlog.
  protocol::Read request(const std::vector<protocol::Bookmark>& starts);

  /// `signals` is readable once the reader is to stop. The merger feeds `first`, which leads to `last`.
  void attach(int signals, client::Merger& merger, Printer& first, Printer& last);
  /// Sees each message before the merger does.
  void notice(const protocol::Message& message);
  /// No more events will come for now, and the merger holds none.
  void catch_up();
  /// Saves if it is time to. Call it after a flush. Returns how soon to call it again.
  os::Timeout tick();
  /// Whether the last reader's state is in the printers, which have since printed from it.
  bool has_begun() const { return has_begun_; }
  void hurry() { outlet_.hurry(); }
  /// Whether a signal came while it was writing.
  bool is_hurried() const { return outlet_.is_hurried(); }
  /// Saves for good. Call it after a flush.
  void close();

 private:
  struct Host {
    cursors::Places* places;
    detail::u64 shift = 0;
  };

  void take(const cursors::Choice& choice, Host host, const std::string& prefix);
  void require_matches(const client::Location& location) const;
  std::pair<cursors::Places*, streams::Key> locate(streams::Key key);
  cursors::Place& place_of(streams::Key key);
  void add(const streams::Info& info);
  void begin();
  void update_places();
  void take_snapshot();

  cursors::File file_;
  cursors::State state_ = file_.load();
  Outlet outlet_;
  protocol::Read request_;
  client::Location location_;
  Host own_host_{};
  std::map<streams::Key, Host> hosts_;  // Of the streams that were chosen at the start, and of all that are in folders.
  std::vector<streams::Key> chosen_;
  std::vector<protocol::Bookmark> backlog_;
  std::vector<cursors::Vanished> vanished_;
  std::vector<std::string> warnings_;
  detail::u64 since_ = 0;

  client::Merger* merger_ = nullptr;
  Printer* first_printer_ = nullptr;
  Printer* last_printer_ = nullptr;
  std::vector<cursors::Place*> first_places_;                   // In the merger's order, until it has begun.
  std::vector<std::pair<streams::Key, streams::Ending>> ends_;  // Of the first streams that had ended by then.
  std::optional<cursors::Pruner> pruner_;                       // Unless it reads folders.
  std::optional<cursors::State> snapshot_;  // Until it is saved, which waits for the output before it.
  bool has_begun_ = false;
  bool has_moved_ = false;   // Since the snapshot.
  detail::u64 written_ = 0;  // How much output lies before the snapshot.
  os::Clock::time_point due_;
};

}  // namespace perdix::output
