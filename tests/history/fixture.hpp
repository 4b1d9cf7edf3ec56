#pragma once

#include <gmock/gmock.h>

#include <deque>

#include "history/cursor.hpp"
#include "history/log_writer.hpp"
#include "history/removal.hpp"
#include "support/sandbox.hpp"

namespace perdix::history {

using streams::Key;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

constexpr Key kFirst{1, 1};
constexpr Key kSecond{1, 2};

/// History does not look inside frames, so plain words stand for them.
class History : public testing::Test {
 protected:
  void reopen(bool producers_alive = false) {
    writers.clear();
    store.emplace(folder.path(), [=](u64) { return producers_alive; }, cap);
  }

  LogWriter& writer(u64 producer = 1) {
    return writers.try_emplace(producer, *store, producer, segment_bytes).first->second;
  }

  void open(Key key, const std::string& name) {
    writer(key.producer).open(key.stream, {name, store->next_run(name)});
    commit(key.producer);
  }

  void add(Key key, const std::string& text) {
    writer(key.producer).add(key.stream, texts.emplace_back(text), {1, text.size()}, ++time);
  }

  void commit(u64 producer = 1) { writer(producer).commit({{0, ++position}}); }

  void store_one(Key key, const std::string& text) {
    add(key, text);
    commit(key.producer);
  }

  static Lines drain(Cursor& cursor) {
    Lines lines;
    while (const auto event = cursor.next()) {
      if (const auto* frames = std::get_if<streams::Frames>(&event->what)) lines.emplace_back(frames->bytes);
      if (const auto* gap = std::get_if<streams::Gap>(&event->what)) lines.push_back(describe(*gap));
      if (const auto* ending = std::get_if<streams::Ending>(&event->what)) lines.push_back(describe(*ending));
    }
    return lines;
  }

  Lines read(const std::vector<Key>& keys) const { return read(*store, keys); }

  static Lines read(const Store& from, const std::vector<Key>& keys) {
    Cursor cursor(from);
    for (const Key key : keys) cursor.add(key, {});
    return drain(cursor);
  }

  Lines read_last(Key key, u64 bytes) const {
    Cursor tail(*store);
    tail.add_from_byte(key, store->info(key).stored.bytes - bytes);
    return drain(tail);
  }

  void finish(u64 producer = 1) {
    writer(producer).finish({}, ++time);
    if (writer(producer).has_pending()) commit(producer);
    writers.erase(producer);
  }

  void remove(const std::vector<Key>& keys) {
    Removal(*store, [](const std::function<void()>& step) { step(); }).remove(keys);
  }

  /// Every file under the folder, by its path from there.
  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> all;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
      if (entry.is_regular_file()) all[entry.path().lexically_relative(folder.path())] = os::read_file(entry.path());
    }
    return all;
  }

  /// Of each run, in order.
  Lines names() const {
    Lines all;
    for (const Names::Run& run : store->names()) all.push_back(run.stream->name());
    return all;
  }

  SegmentName segment(u32 number) const { return {folder.path(), 1, number}; }

  void SetUp() override { reopen(); }

  test::TemporaryFolder folder;
  u64 segment_bytes = kSegmentBytes;
  u64 cap = kNoCap;
  std::optional<Store> store;
  std::map<u64, LogWriter> writers;
  std::deque<std::string> texts;
  u64 time = 0;
  u64 position = 0;
};

}  // namespace perdix::history
