#pragma once

#include <perdix/error.hpp>

namespace perdix::records {

/// A peer's ring, or a frame, breaks the layout.
class Corrupt : public Error {
 public:
  using Error::Error;
};

}  // namespace perdix::records
