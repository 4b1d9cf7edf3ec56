#pragma once

#include <string>
#include <unordered_map>

#include "history/log_writer.hpp"
#include "parcels/parcel.hpp"

namespace perdix::daemon {

/// Stores other hosts' streams, in a log for each of their producers. Streams keep their positions, so what has been
/// stored before is passed over. No log belongs to a connection: the bridge may come and go.
class Importer {
 public:
  /// A parcel that has been checked, with its bytes.
  struct Load {
    /// Throws an Error if it is malformed.
    explicit Load(std::string_view from) : bytes(from), parcel(parcels::parse(bytes)) {}
    Load(const Load&) = delete;
    Load& operator=(const Load&) = delete;

    std::string bytes;
    parcels::Parcel parcel;
  };

  explicit Importer(history::Store& store) : store_(store) {}

  /// Throws if the disk fails. Some of the parcel may have been stored by then.
  void store(const parcels::Parcel& parcel);
  /// Ends a live imported stream as lost, since its host may never say how it ended.
  void abandon(streams::Key key);
  void seal();

 private:
  /// A stream, with what is pending.
  struct Reach {
    streams::Position end;
    bool has_ended = false;
  };
  /// One log's part of a parcel.
  struct Share {
    std::vector<const parcels::Preface*> prefaces;
    std::vector<const streams::Event*> events;
  };

  void store(detail::u64 producer, const Share& share);
  /// The writer may be gone afterwards.
  void commit(history::LogWriter& writer);
  /// Null if the id is that of a producer here.
  history::LogWriter* writer_for(detail::u64 producer);
  streams::Definition definition_for(const parcels::Preface& preface) const;
  static void add(history::LogWriter& log, Reach& reach, const streams::Event& event);

  history::Store& store_;
  std::unordered_map<detail::u64, history::LogWriter> writers_;
};

}  // namespace perdix::daemon
