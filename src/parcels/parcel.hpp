// What goes from one host's history to another's. src/history/FORMAT.md has the layout.
//
// A parcel is messages, back to back: Events, and ahead of each stream's first a Preface. It can be
// read with no earlier one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "streams/stream.hpp"

namespace perdix::parcels {

using detail::u32;
using detail::u64;

/// Comes before the Events of its stream.
struct Preface {
  std::string host;
  streams::Key key;
  streams::Definition definition;
};

/// Append one message.
void encode(const Preface& preface, std::string& out);
void encode(const streams::Event& event, std::string& out);

struct Parcel {
  struct Entry {
    std::size_t preface;
    streams::Event event;
  };

  std::vector<Preface> prefaces;
  std::vector<Entry> entries;
};

/// Checks all that a reader of history relies on, and throws an Error that names the fault. Frames point into `bytes`.
Parcel parse(std::string_view bytes);

/// `host/name`. One that would be too long is cut, and ends in a number that follows from the whole.
std::string local_name(const Preface& preface);
/// The id of the log that stands for the stream's producer.
u64 local_producer(const Preface& preface);

}  // namespace perdix::parcels
