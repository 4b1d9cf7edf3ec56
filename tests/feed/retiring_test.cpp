// A follower and its feed forget streams that have ended, and the next feed can still go on where the last one was.
#include <random>

#include "feed/fixture.hpp"

namespace perdix::history {
namespace {

using feed::Feed;

constexpr std::size_t kMaxRemembered = 2 * (Feed::kEndedKept + Feed::kMaxUnreadEnded);

class Retiring : public Requests {
 protected:
  /// With only what the protocol asks a follower to remember.
  void connect() {
    protocol::Read request{.patterns = {"req"}, .may_be_empty = true, .follow = protocol::Follow::forever};
    if (since) request.resume = protocol::Resume{*since};
    for (const auto& [key, reached] : remembered) request.resume->bookmarks.push_back({key, reached});
    feed.emplace(*store, request, &followers, 1);
  }

  void pass_changes_on() {
    const Store::Changes changes = store->take_changes();
    for (const auto& [id, share] : followers.share_out(*store, changes)) feed->notice(share);
  }

  /// False once it has caught up.
  bool take_one() {
    const std::optional<protocol::Message> message = feed->next();
    if (!message) return false;
    if (const auto* begin = std::get_if<protocol::Begin>(&*message)) since = begin->time;
    if (const auto* info = std::get_if<streams::Info>(&*message)) remembered.try_emplace(info->key);
    if (const auto* update = std::get_if<protocol::Update>(&*message)) updated.push_back(update->info.key);
    if (const auto* event = std::get_if<streams::Event>(&*message)) {
      remembered.at(event->key) = event->next;
      if (std::holds_alternative<streams::Gap>(event->what)) ++gaps;
      if (const auto* frames = std::get_if<streams::Frames>(&event->what)) replies.emplace_back(frames->bytes);
    }
    if (const auto* retired = std::get_if<protocol::Retired>(&*message)) {
      since = retired->since;
      for (const Key key : retired->keys) EXPECT_EQ(remembered.erase(key), 1U);
    }
    max_remembered = std::max(max_remembered, remembered.size());
    return true;
  }

  void catch_up() {
    pass_changes_on();
    while (take_one()) {
    }
  }

  void serve_and_follow(u32 count) {
    for (u32 done = 0; done < count; done += 100) {
      serve(100);
      catch_up();
    }
  }

  Lines all_replies() const {
    Lines lines;
    for (u32 request = 1; request <= served; ++request) lines.push_back(reply_to(request));
    return lines;
  }

  void SetUp() override {
    Requests::SetUp();
    connect();
    catch_up();
  }

  feed::FollowerIndex followers;
  std::optional<Feed> feed;
  std::optional<u64> since;
  std::map<Key, streams::Position> remembered;
  std::size_t max_remembered = 0;
  Lines replies;
  u32 gaps = 0;
  std::vector<Key> updated;
};

TEST_F(Retiring, NeitherSideKeepsAllTheStreamsThatHaveEnded) {
  serve_and_follow(5000);
  EXPECT_EQ(replies, all_replies());
  EXPECT_LT(max_remembered, 2 * Feed::kEndedKept);
  const auto is_pinned = [](const auto& each) { return each.second.is_pinned(); };
  EXPECT_LT(std::ranges::count_if(store->logs().at(1).streams, is_pinned), 2 * Feed::kEndedKept);
}

TEST_F(Retiring, ABacklogOfStreamsIsAnnouncedAsItIsReadAndCountsAsLag) {
  serve(2 * kMaxRemembered);
  connect();
  u64 bytes = 0;
  for (const std::string& reply : all_replies()) bytes += reply.size();
  EXPECT_EQ(feed->lag(), bytes);
  catch_up();
  EXPECT_EQ(replies, all_replies());
  EXPECT_LT(max_remembered, kMaxRemembered);
  EXPECT_EQ(feed->lag(), 0U);
}

TEST_F(Retiring, StreamsThatLeaveHistoryBeforeTheyAreAnnouncedAreGapsAndAreRetiredToo) {
  serve(2 * kMaxRemembered);
  pass_changes_on();
  finish();
  remove(Selector(*store, {"req"}).removable());
  catch_up();
  EXPECT_EQ(gaps, served);
  EXPECT_LT(max_remembered, kMaxRemembered);
}

TEST_F(Retiring, ABacklogInClosedSegmentsComesWholeAlsoWhereOtherOutputLiesBetween) {
  segment_bytes = 2 << 20;
  constexpr Key kFlood{1, 1'000'000};
  open(kFlood, "flood");
  for (int round = 0; round < 8; ++round) {
    serve(300);
    for (int i = 0; i < 8; ++i) store_one(kFlood, std::string(100'000, 'x'));
  }
  finish();
  ASSERT_GT(store->logs().at(1).segments.size(), 2U);
  catch_up();
  EXPECT_EQ(replies, all_replies());
  EXPECT_EQ(gaps, 0U);
}

TEST_F(Retiring, ConnectingAgainAtAnyPointLosesAndRepeatsNothing) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure has to come again.
  for (int round = 0; round < 30; ++round) {
    serve(random() % 400);
    if (random() % 2 == 0) connect();  // The changes that it is given next are then stale.
    if (random() % 4 != 0) pass_changes_on();
    for (auto left = random() % 3000; left != 0 && take_one();) --left;
  }
  catch_up();
  EXPECT_EQ(replies, all_replies());
  EXPECT_LT(remembered.size(), served / 2);
}

TEST_F(Retiring, AStreamThatIsLiveStaysHoweverManyOthersEnd) {
  serve(1, false);
  serve_and_follow(2000);
  connect();
  store_one(kFirst, "still here");
  catch_up();
  EXPECT_EQ(replies.back(), "still here");
  EXPECT_EQ(replies.size(), served + 1);
}

TEST_F(Retiring, RecordsAfterAnEndStillComeWhileTheStreamIsKept) {
  serve_and_follow(Feed::kEndedKept);
  serve(500);
  store_one(kFirst, "late");  // Behind all those whose ends would retire its stream.
  catch_up();
  EXPECT_EQ(replies.back(), "late");
}

TEST_F(Retiring, TheRemovalOfARetiredStreamIsStillAnUpdate) {
  serve_and_follow(2000);
  ASSERT_FALSE(remembered.contains(kFirst));
  remove({kFirst});
  catch_up();
  EXPECT_THAT(updated, ElementsAre(kFirst));
}

}  // namespace
}  // namespace perdix::history
