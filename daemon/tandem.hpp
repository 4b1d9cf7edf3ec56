#pragma once

#include <array>
#include <memory>
#include <optional>

#include "partner.hpp"
#include "ring/reader.hpp"

namespace perdix::daemon {

/// Copies a flood's next batch out of its ring while this one is written. The drain and a partner take turns, each
/// writing the batch that it has copied: another core would fetch those bytes as slowly as from the ring.
///
/// It serves one flood at a time, and takes no thread or memory before the first.
class Tandem {
 public:
  struct GiveBack {
    void operator()(Tandem* tandem) const { tandem->is_lent_ = false; }
  };
  using Loan = std::unique_ptr<Tandem, GiveBack>;

  explicit Tandem(unsigned cores) : cores_(cores) {}

  /// Null if it is lent already, or the host has too few cores to spare a second.
  Loan borrow();

  /// Does both at once. What `copy` fills is returned, and lasts until the end of the next call, or of the loan.
  const ring::ReadAhead& overlap(const Partner::Work& write, const std::function<void(ring::ReadAhead&)>& copy);

 private:
  unsigned cores_;
  bool is_lent_ = false;
  bool has_partner_copied_ = false;  // The batch that is written next.
  std::array<ring::ReadAhead, 2> batches_;
  std::size_t turn_ = 0;
  std::optional<Partner> partner_;
};

}  // namespace perdix::daemon
