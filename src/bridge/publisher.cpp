#include "bridge/publisher.hpp"

#include <algorithm>
#include <optional>

#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

constexpr std::size_t kLongestParcel = std::size_t{1} << 20;
// A stream that holds only a few parcels would never have all the parts of one for long.
constexpr u64 kMinParcelsKept = 8;
constexpr std::size_t kMinRoundBytes = 4096;
constexpr std::size_t kMinPartsInRound = 4;

}  // namespace

Publisher::Publisher(const Options& options, RetryLoop& retry_loop)
    : link_(options, retry_loop),
      stream_(find_or_create_stream(link_)),
      subject_(link_.subject(parcels::subject_token(streams::host_name()))),
      answers_(link_.subscribe()),
      window_(kMinRoundBytes, link_.round_trip()) {}

void Publisher::look() {
  const ServerStream now = find_or_create_stream(link_);
  if (now.created != stream_.created) link_.fail("go on", "its stream is another now");
  stream_ = now;
}

std::size_t Publisher::parcel_bytes() const {
  return std::min<u64>(kLongestParcel, stream_.max_bytes.value_or(~u64{0}) / kMinParcelsKept);
}

void Publisher::send(parcels::Upload& upload) {
  const std::size_t longest = std::min({window_.bytes() / kMinPartsInRound, kMaxPartBytes, stream_.longest_message});
  sent_at_ = os::Clock::now();
  round_bytes_ = 0;
  earlier_parts_ += sequences_.size();
  sequences_.clear();
  link_.cork(true);
  while (!upload.is_sent() && round_bytes_ < window_.bytes()) {
    upload.send_part(longest, [this](std::string_view part) {
      link_.publish(subject_, answers_.subject(earlier_parts_ + sequences_.size()), part);
      sequences_.push_back(0);
      round_bytes_ += part.size();
    });
  }
  link_.cork(false);
}

void Publisher::take_answer(const NatsMessage& message) {
  const std::optional<u64> number = answers_.number_of(message);
  if (!number || *number < earlier_parts_ || *number - earlier_parts_ >= sequences_.size()) return;
  u64& sequence = sequences_[*number - earlier_parts_];
  if (sequence != 0) return;
  const ApiReply answer = link_.parse_answer(message, "publish");
  link_.require(answer, "publish");
  const nlohmann::json said = answer.body.value("seq", nlohmann::json());
  if (!said.is_number_unsigned()) link_.fail<Refusal>("publish", "the answer on " + subject_ + " is not JetStream's");
  if (answer.body.value("stream", nlohmann::json()) != link_.name()) {
    link_.fail<Refusal>("publish", "another stream has the subject " + subject_);
  }
  said.get_to(sequence);
}

void Publisher::await(parcels::Upload& upload) {
  for (const u64& sequence : sequences_) {
    while (sequence == 0) {
      const NatsMessage answer = link_.next(answers_, std::chrono::seconds(1), "publish");
      answer ? take_answer(answer) : link_.retry_loop().check();
    }
    // No puller would join such parts.
    if (sequence <= upload.last_sequence()) link_.fail("publish", "it has stored parts out of order");
    if (!upload.confirm(sequence, os::wall_time())) return;
    link_.retry_loop().note_progress();
  }
  window_.note_round(round_bytes_, os::Clock::now() - sent_at_);
}

}  // namespace perdix::bridge
