#include "streams/json.hpp"

#include <gtest/gtest.h>

namespace perdix::streams {
namespace {

TEST(Json, OnlyAWholeNumberIsReadAsOne) {
  const auto ending = [](const std::string& exit) {
    return from_text<Ending>(R"({"lost": false, "reason": "", "later": 0.5, "exit": )" + exit + "}");
  };
  EXPECT_EQ(ending("3").exit, 3);
  for (const char* exit : {"1e99", "0.5", "18446744073709551616"}) {
    EXPECT_THROW(ending(exit), nlohmann::json::exception) << exit;
  }
}

TEST(Json, AGapThatLacksAFieldIsRefused) {
  EXPECT_THROW(from_text<Gap>(R"({"reason": "dropped", "missing": {"records": 2, "bytes": 80}})"),
               nlohmann::json::exception);
}

}  // namespace
}  // namespace perdix::streams
