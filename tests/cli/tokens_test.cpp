// What readers make of a token stream, whose checkpoints are no job's and whose records may have no text.
#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include "support/sandbox.hpp"
#include "support/vocabulary.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::MatchesRegex;

class ReadingTokens : public Sandbox {
 protected:
  ReadingTokens() { batch_.assign(0, producer_.open("chat"), {.end_tokens = {kEndToken}}); }

  /// A token for each byte.
  void emit(std::string_view bytes) {
    for (const char byte : bytes) batch_.emit(0, static_cast<unsigned char>(byte));
  }
  void end() { batch_.emit(0, kEndToken); }

  static std::vector<std::string> field_of(const std::string& key, const std::vector<std::string>& arguments) {
    std::vector<std::string> values;
    for (const Fields& record : parse_json_lines(output_of(arguments))) values.push_back(record.at(key));
    return values;
  }

 private:
  Producer producer_;
  TokenBatch batch_{producer_, byte_vocabulary(), 1};
};

TEST_F(ReadingTokens, LsGivesTheirRateAndFirstTimeAndOnlyWhereThereAreSome) {
  output_of({"pipe", "log"}, "text\n");
  EXPECT_THAT(split_lines(output_of({"ls", "log"})).at(0), MatchesRegex("NAME +STATE +SIZE +DROPPED +LAST LINE"));
  EXPECT_FALSE(listing("log").contains("tokens"));
  EXPECT_THAT(listing("chat"), testing::IsSupersetOf(Fields{
                                   {"tokens", "0"}, {"tokens_per_second", "null"}, {"time_to_first_token", "null"}}));
  emit("h");
  listing("chat");  // Time passes.
  emit("é");
  end();

  const std::vector<std::string> times = field_of("time", {"cat", "--json", "chat"});
  const Fields listed = listing("chat");
  EXPECT_EQ(listed.at("tokens"), "4");
  EXPECT_NEAR(3 / std::stod(listed.at("tokens_per_second")), std::stod(times.at(3)) - std::stod(times.at(0)), 1e-5);
  EXPECT_GT(std::stod(listed.at("time_to_first_token")), 0);
  EXPECT_THAT(split_lines(output_of({"ls"})),
              ElementsAre(MatchesRegex("NAME +STATE +SIZE +DROPPED +TOK/S +TTFT +LAST LINE"),
                          MatchesRegex("chat +ended +3 B +0 +[0-9.]+k? +[0-9.]+m?s +hé"),
                          MatchesRegex("log +ended +5 B +0 +- +- +text")));
}

TEST_F(ReadingTokens, EveryFormOfOutputGivesTheirTextAndJsonTheirIds) {
  output_of({"pipe", "log"}, "text\n");
  Process waiter(command({"wait", "chat", "--for", "日."}));
  emit("a\n日本");
  EXPECT_EQ(waiter.finish().out, "日本\n");
  end();
  EXPECT_EQ(output_of({"cat", "--plain", "chat"}), "a\n日本\n");
  EXPECT_EQ(output_of({"cat", "--level", "info", "chat"}), "a\n日本");
  EXPECT_EQ(output_of({"cat", "chat", "log"}), "log  | text\nchat | assistant: a\nchat | assistant: 日本\n");
  EXPECT_EQ(output_of({"grep", "本"}), "chat:2:日本\n");
  EXPECT_EQ(output_of({"tail", "-n", "1", "chat"}), "日本");
  EXPECT_THAT(field_of("token", {"tail", "-n", "1", "--json", "chat"}),
              ElementsAre("230", "151", "165", "230", "156", "172", "256"));
  EXPECT_EQ(output_of({"tail", "-n", "0", "--json", "chat"}), "");
}

TEST_F(ReadingTokens, ACursorGivesEachOnceAlsoWhereTheyAddNoText) {
  const std::vector<std::string> ids{"cat", "--cursor", "ids", "--json", "chat"};
  const std::vector<std::string> text{"cat", "--cursor", "text", "--plain", "chat"};
  emit("\xe6");
  EXPECT_THAT(field_of("token", ids), ElementsAre("230"));
  EXPECT_EQ(output_of(text), "");
  emit("\x97");
  EXPECT_THAT(field_of("token", ids), ElementsAre("151"));
  emit("\xa5");
  end();
  EXPECT_THAT(field_of("text", ids), ElementsAre("日", ""));
  EXPECT_EQ(output_of(text), "日\n");
}

}  // namespace
}  // namespace perdix::test
