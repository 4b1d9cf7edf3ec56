#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "utf8/base64.hpp"

namespace perdix::job {

/// Desktop notifications: OSC 9, OSC 777, and kitty's OSC 99. Each `command` is what lies between an OSC's introducer
/// and its terminator.
class Notifications {
 public:
  /// What the notification says, if this command completes one.
  std::optional<std::string> take(std::string_view command);

  /// The reply if it asks what the terminal can do with notifications, and else nothing.
  static std::string answer(std::string_view command);
  /// The command as it may go on to a terminal, which must have no cause to type a reply.
  static std::optional<std::string> for_terminal(std::string_view command);

 private:
  std::optional<std::string> take_chunk(std::string_view chunk);

  /// A text of kitty's, which comes in chunks. Base64 may be cut anywhere.
  struct Part {
    void add(std::string_view payload, bool is_base64);

    std::string text;
    perdix::text::Base64Reader reader;
  };

  std::string id_;  // Of the unfinished notification.
  Part title_;
  Part body_;
};

}  // namespace perdix::job
