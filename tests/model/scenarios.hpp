#pragma once

#include <optional>
#include <vector>

#include "model/checker.hpp"

namespace perdix::model {

enum class Side { host, gpu };

/// Writers and a reader on one ring. Each execution checks that accepted records arrive whole, once and in each
/// writer's order; that delivered and dropped add up to attempted, in records and in bytes; and that no hole is left.
struct Traffic {
  struct Writer {
    std::vector<unsigned> lengths;  // Of its records.
    // On a GPU, a bit for each writer in its group and in its warp. 0 stands for itself alone.
    unsigned group = 0;
    unsigned warp = 0;
  };
  enum class Start {
    empty,
    full,     // With frames that are still to be read. The next frame of two blocks straddles the wrap.
    drained,  // It was full and has been read, but the writers do not know yet. Nothing may then be dropped.
  };
  enum class Reading {
    polling,
    sleeping,  // As the drain does on a host ring. No record may then be dropped.
    replaced,  // Polling, and now and then a new reader takes over, as after a crash.
  };
  enum class Kind {
    text,       // Of any length, from memory.
    cells,      // Held by their lanes, as a queue's values are. A group's are of one length.
    formatted,  // The same, as values for one format, whose definition has to come first.
    tokens,     // Whose lengths are 0.
  };
  static constexpr Word kForEver = Word{1} << 62;

  Side side;
  std::vector<Writer> writers;
  Start start = Start::empty;
  Reading reading = Reading::polling;
  Word patience = kForEver;
  Word capacity = 2048;  // 16 blocks, and frames of one or two.
  Kind kind = Kind::text;
};

constexpr const char* kNeedlessDrop = "a record is dropped though the ring has room";
Subject traffic(const Traffic& plan);

/// One thread ends a stream while two write to it. Each record comes before the end, or its writer is turned away.
constexpr const char* kAfterTheEnd = "a record follows its stream's end";
Subject closing();

/// A thread writes, launches a kernel that writes, waits for it and writes again. The three arrive in that order,
/// whatever `bystanders` other threads write meanwhile.
constexpr const char* kOutOfOrder = "a record overtakes one that caused it";
Subject launching(unsigned bystanders);

/// The order with which the host runs the function of portable.hpp that has this name.
std::optional<int> host_order_of(std::string_view function);

}  // namespace perdix::model
