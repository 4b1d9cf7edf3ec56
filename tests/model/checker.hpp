// Runs a scenario's threads under Relacy, a model checker for the C++ memory model, in many orders and with loads that
// return stale values. Only checker.cpp sees Relacy itself, whose macros redefine `new`, `delete` and `errno`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace perdix::model {

using Word = unsigned long;

/// Made anew for each execution. Its constructor and `finish` run alone, on plain memory.
class Scenario {
 public:
  virtual ~Scenario() = default;
  virtual void run(unsigned thread) = 0;
  virtual void finish() = 0;
};

struct Subject {
  unsigned threads;  // 2 to 5. The first is the reader.
  std::function<std::unique_ptr<Scenario>()> make;
};

struct Search {
  enum class Kind { exhaustive, bounded, random } kind;
  unsigned limit;
};
constexpr Search kExhaustive{Search::Kind::exhaustive, 0};
/// Every execution in which threads are preempted no more than this often.
constexpr Search with_preemptions(unsigned count) { return {Search::Kind::bounded, count}; }
/// The same executions each time.
constexpr Search at_random(unsigned executions) { return {Search::Kind::random, executions}; }

enum class Access { load, store, add, exchange, fence, sync };

/// Makes accesses relaxed, a fence acquire-release, or a meeting of lanes unordered. `target` is the name of a word,
/// `reader` or `writer` for a fence, the function that calls `sync`, or empty for all.
struct Weakening {
  Access access;
  std::string_view target;
};

struct Verdict {
  std::string failure;  // Empty if there is none.
  std::uint64_t executions = 0;
  std::string trace;  // The failing execution. A word's values count from the one that it began with.
};

constexpr std::string_view kRacingRead = "a read of the payload races";
constexpr std::string_view kRacingWrite = "a write to the payload races";
constexpr std::string_view kDeadlock = "every thread that is left sleeps";

Verdict check(const Subject& subject, Search search, const std::vector<Weakening>& weakenings = {});

// For a scenario's constructor.
void name_words(const Word* first, std::size_t count, const char* name);
/// Copies to and from these bytes are checked for races, in cells of 16.
void watch_payload(const char* first, std::size_t size);

// For its threads.
void require(bool condition, const char* failure);
/// In a loop that waits for another thread.
void yield();
/// Sleeps until `wake`. Neither orders memory.
void sleep();
void wake(unsigned thread);
unsigned current_thread();
/// One of the numbers below `count`.
unsigned choose(unsigned count);
bool is_weakened(Access access, std::string_view target);

// What seam.hpp puts in place of the compiler's builtins. An order is one of its __ATOMIC_ constants.
Word load(const Word* word, int order);
void store(Word* word, Word value, int order);
Word add(Word* word, Word amount, int order);
bool exchange(Word* word, Word* expected, Word value, bool weak, int order, int failure_order);
void fence(int order);
void copy(void* to, const void* from, std::size_t size);

/// The order that the latest of those was given.
int last_order();

}  // namespace perdix::model
