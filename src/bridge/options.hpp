// The flags of `perdix bridge`. perdix reads them for its help and completion, and perdix-bridge to act on them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "flags/flags.hpp"

namespace perdix::bridge {

constexpr const char* kSummary = "Carry streams between hosts, through NATS JetStream";

struct Options {
  bool is_push = false;
  std::vector<std::string> patterns;
  std::string cursor;
  bool once = false;

  std::vector<std::string> urls;  // With no credentials in them.
  std::optional<std::string> user;
  std::optional<std::string> password;
  std::optional<std::string> token;
  std::optional<std::string> creds_file;
  bool wants_tls = false;
  std::optional<std::string> ca_file;
  std::optional<std::string> certificate_file;
  std::optional<std::string> key_file;

  std::string stream = "PERDIX";
  std::uint64_t retain = std::uint64_t{4} << 30;  // If the server does not have the stream yet.
};

/// Declares the flags and parses them. It reads no file that they name.
Options parse_options(flags::Flags& flags);

}  // namespace perdix::bridge
