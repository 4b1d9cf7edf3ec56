#pragma once

#include <algorithm>
#include <vector>

#include "terminal/row.hpp"

namespace perdix::terminal {

/// Rows in an order that is cheap to change: only their numbers move, and a row that comes takes over the memory of one
/// that has gone.
class RowList {
 public:
  int size() const { return static_cast<int>(order_.size()); }
  Row& operator[](int index) { return pool_[order_[index]]; }
  const Row& operator[](int index) const { return pool_[order_[index]]; }

  /// Returns the new row, which has some earlier row's contents.
  Row& insert(int index) {
    if (unused_.empty()) {
      unused_.push_back(static_cast<int>(pool_.size()));
      pool_.emplace_back();
    }
    order_.insert(order_.begin() + index, unused_.back());
    unused_.pop_back();
    return (*this)[index];
  }

  void erase(int index) {
    unused_.push_back(order_[index]);
    order_.erase(order_.begin() + index);
  }

  /// As std::rotate.
  void rotate(int first, int new_first, int end) {
    std::rotate(order_.begin() + first, order_.begin() + new_first, order_.begin() + end);
  }

  /// Frees the memory of the rows that have gone.
  void shrink() {
    if (unused_.empty()) return;
    RowList kept;
    for (int index = 0; index < size(); ++index) kept.insert(index) = std::move((*this)[index]);
    *this = std::move(kept);
  }

  template <class Coder>
  void serialize(Coder& coder) {
    shrink();  // What has gone is not to be stored.
    coder(pool_, order_);
    unused_.clear();
  }

 private:
  std::vector<Row> pool_;
  std::vector<int> order_;
  std::vector<int> unused_;
};

}  // namespace perdix::terminal
