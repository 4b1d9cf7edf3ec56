#include "bridge/publisher.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

constexpr std::size_t kLongestParcel = std::size_t{1} << 20;  // What a server takes in one message by default.
// A stream that holds only a few parcels would never have all the parts of one for long.
constexpr u64 kFewestParcelsKept = 8;

}  // namespace

Publisher::Publisher(const Options& options, Shift& shift)
    : shift_(shift), link_(options, shift), subject_(link_.subject(parcels::subject_token(streams::host_name()))) {
  natsInbox* inbox = nullptr;
  link_.check(natsInbox_Create(&inbox), "subscribe");
  inbox_ = std::string(inbox) + ".";
  natsInbox_Destroy(inbox);
  natsSubscription* answers = nullptr;
  link_.check(natsConnection_SubscribeSync(&answers, link_.connection(), (inbox_ + "*").c_str()), "subscribe");
  answers_.reset(answers);
}

std::size_t Publisher::parcel_bytes() const {
  return std::min<u64>(kLongestParcel, link_.stream().most_bytes.value_or(~u64{0}) / kFewestParcelsKept);
}

void Publisher::send(parcels::Packer::Packed& parcel) {
  sent_at_ = os::Clock::now();
  sequences_.clear();
  const parcels::PartHeader header{.parcel = u64{random_()} << 32 | random_(), .roll_call = parcel.roll_call};
  parcels::cut(parcel.bytes, header, link_.stream().longest_message, [this](std::string_view part) {
    const std::string reply = inbox_ + std::to_string(sequences_.size());
    link_.check(natsConnection_PublishRequest(link_.connection(), subject_.c_str(), reply.c_str(), part.data(),
                                              static_cast<int>(part.size())),
                "publish");
    sequences_.push_back(0);
  });
  unanswered_ = sequences_.size();
}

void Publisher::take_answer(const NatsMessage& answer) {
  const std::string_view subject = std::string_view(natsMsg_GetSubject(answer.get())).substr(inbox_.size());
  std::size_t part = sequences_.size();
  std::from_chars(subject.begin(), subject.end(), part);
  if (part >= sequences_.size() || sequences_[part] != 0) return;
  try {
    const nlohmann::json said = nlohmann::json::parse(payload_of(answer));
    if (said.contains("error")) link_.fail("publish", said.at("error").at("description").get<std::string>());
    if (said.at("stream") != link_.name()) link_.fail("publish", "another stream has the subject " + subject_);
    said.at("seq").get_to(sequences_[part]);
  } catch (const nlohmann::json::exception&) {
    link_.fail("publish", "the answer on " + subject_ + " is not JetStream's");
  }
  --unanswered_;
}

std::optional<u64> Publisher::await(os::Clock::duration patience) {
  while (unanswered_ != 0) {
    const os::Clock::duration left = sent_at_ + patience - os::Clock::now();
    if (const NatsMessage answer = link_.next(answers_, left)) {
      take_answer(answer);
      continue;
    }
    if (left <= left.zero()) return std::nullopt;
    shift_.check();
  }
  // No puller would have joined such parts.
  const bool took_too_long = sequences_.size() > 1 && os::Clock::now() - sent_at_ > parcels::kLongestWait / 2;
  if (took_too_long || !std::ranges::is_sorted(sequences_)) return std::nullopt;
  return sequences_.front();
}

}  // namespace perdix::bridge
