#include "tandem.hpp"

#include <utility>

namespace perdix::daemon {
namespace {

// With fewer, the flood's writer and its clients would lose more than the drain gained.
constexpr unsigned kFewestCores = 4;

}  // namespace

Tandem::Loan Tandem::borrow() {
  if (is_lent_ || cores_ < kFewestCores) return nullptr;
  if (!partner_) partner_.emplace("drain-partner");
  is_lent_ = true;
  has_partner_copied_ = false;
  return Loan(this);
}

const ring::ReadAhead& Tandem::overlap(const Partner::Work& write, const std::function<void(ring::ReadAhead&)>& copy) {
  ring::ReadAhead& next = batches_.at(turn_++ % batches_.size());
  const Partner::Work copy_next = [&] { copy(next); };
  if (std::exchange(has_partner_copied_, false)) {
    partner_->share(copy_next, write);
  } else {
    has_partner_copied_ = partner_->share(write, copy_next);
  }
  return next;
}

}  // namespace perdix::daemon
