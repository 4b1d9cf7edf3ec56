#pragma once

#include <gmock/gmock.h>

#include <perdix/error.hpp>
#include <string>

namespace perdix::test {

/// The message of the `Thrown` that `action` throws.
template <typename Thrown = Error, typename Action>
std::string failure_of(Action action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace perdix::test

/// Expects a perdix::Error whose message contains `text`.
#define PERDIX_EXPECT_ERROR(expression, text) \
  EXPECT_THAT(::perdix::test::failure_of([&] { (void)(expression); }), ::testing::HasSubstr(text))
