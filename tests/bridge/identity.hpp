#pragma once

#include <string>

namespace perdix::test {

/// A new key of an operator, an account or a user, in the encodings of NATS.
class Identity {
 public:
  enum Kind { kAccount = 0, kOperator = 14, kUser = 20 };

  explicit Identity(Kind kind);

  const std::string& key() const { return key_; }
  /// In base 64, as in a JWT or a login.
  std::string sign(const std::string& text) const;
  /// A JWT for `subject`, signed with this key. `claims` are the members of its `nats` object.
  std::string vouch_for(const Identity& subject, const std::string& claims) const;
  /// A user's file, as nsc lays it out.
  std::string creds(const std::string& jwt) const;

 private:
  std::string key_;
  std::string seed_;
};

}  // namespace perdix::test
