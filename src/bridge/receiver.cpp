#include "bridge/receiver.hpp"

#include <algorithm>

namespace perdix::bridge {
namespace {

constexpr std::chrono::nanoseconds kHeartbeat = std::chrono::seconds(2);
constexpr std::chrono::nanoseconds kOrphanTime = std::chrono::seconds(30);
constexpr int kNoLimit = -1;

}  // namespace

Receiver::Receiver(const Options& options, Shift& shift, u64 sequence) : link_(options, shift) {
  jsSubOptions wanted;
  jsSubOptions_Init(&wanted);
  wanted.Stream = link_.name().c_str();
  jsConsumerConfig& consumer = wanted.Config;
  consumer.DeliverPolicy = js_DeliverByStartSequence;
  consumer.OptStartSeq = std::max<u64>(1, std::min(sequence, link_.stream().last));
  // A message that the server gave again would come out of turn. The puller's own cursor says what it has stored.
  consumer.AckPolicy = js_AckNone;
  consumer.FlowControl = true;
  consumer.Heartbeat = kHeartbeat.count();
  consumer.InactiveThreshold = kOrphanTime.count();
  consumer.Replicas = 1;
  consumer.MemoryStorage = true;
  natsSubscription* made = nullptr;
  link_.check(js_SubscribeSync(&made, link_.jetstream(), link_.subject("*").c_str(), nullptr, &wanted, nullptr),
              "read the stream");
  subscription_.reset(made);
  // The server's flow control bounds what waits here.
  link_.check(natsSubscription_SetPendingLimits(made, kNoLimit, kNoLimit), "read the stream");
}

std::optional<Receiver::Delivery> Receiver::next(os::Clock::duration timeout) {
  NatsMessage message = link_.next(subscription_, timeout);
  if (!message) return std::nullopt;
  jsMsgMetaData* data = nullptr;
  link_.check(natsMsg_GetMetaData(&data, message.get()), "read the stream");
  const Owned<jsMsgMetaData, jsMsgMetaData_Destroy> owned(data);
  if (data->Sequence.Consumer != ++delivered_) link_.fail("read the stream", "a message was lost on its way");
  return Delivery{std::move(message), {data->Sequence.Stream, static_cast<u64>(data->Timestamp)}};
}

bool Receiver::has_had_all() const {
  jsConsumerInfo* info = nullptr;
  link_.check(natsSubscription_GetConsumerInfo(&info, subscription_.get(), nullptr, nullptr), "read the stream");
  const Owned<jsConsumerInfo, jsConsumerInfo_Destroy> owned(info);
  return info->NumPending == 0 && info->Delivered.Consumer == delivered_;
}

}  // namespace perdix::bridge
