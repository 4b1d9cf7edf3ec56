#include "model/checker.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>

// Last, and not by relacy.hpp, which adds the macros that would rewrite this file.
#include <relacy/atomic.hpp>
#include <relacy/atomic_fence.hpp>
#include <relacy/backoff.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <relacy/var.hpp>

namespace perdix::model {
namespace {

constexpr std::size_t kMaxWords = 48;
constexpr std::size_t kMaxCells = 256;
constexpr std::size_t kCell = 16;
constexpr unsigned kMaxThreads = 5;
constexpr unsigned kLongestExecution = 100'000;

/// What lasts for a whole search.
struct Request {
  const Subject* subject;
  const std::vector<Weakening>* weakenings;
  std::string_view access;  // The kind of race that the latest access to the payload would be.
  std::string failure;
};

struct Name {
  const Word* first;
  std::size_t count;
  const char* text;
};

struct Payload {
  const char* first;
  std::size_t size;
  std::size_t first_cell;
};

/// Stands for a word of real memory, from the first access on. That memory always has the latest value too.
struct Shadow {
  const Word* word = nullptr;
  Word initial = 0;
  const char* name = "a word";
  std::optional<rl::atomic<Word>> atomic;

  rl::debug_info where() const { return {name}; }
};

/// The state of one execution.
struct Execution {
  std::vector<Name> names;
  std::vector<Payload> payloads;
  std::array<Shadow, kMaxWords> shadows;
  std::array<std::optional<rl::var<char>>, kMaxCells> cells;
  std::array<const Word*, kMaxThreads> polled{};  // What each thread loaded, if that was its latest access.
  std::size_t cell_count = 0;
  unsigned stride = 1;
  bool concurrent = false;
};

Request request;
Execution* execution = nullptr;
int latest_order = 0;

bool is_concurrent() { return execution != nullptr && execution->concurrent; }

rl::memory_order to_relacy(int order) {
  switch (order) {
    case __ATOMIC_RELAXED: return rl::mo_relaxed;
    case __ATOMIC_CONSUME: return rl::mo_consume;
    case __ATOMIC_ACQUIRE: return rl::mo_acquire;
    case __ATOMIC_RELEASE: return rl::mo_release;
    case __ATOMIC_ACQ_REL: return rl::mo_acq_rel;
    default: return rl::mo_seq_cst;
  }
}

rl::memory_order order_of(Access access, const Shadow& shadow, int order) {
  return is_weakened(access, shadow.name) ? rl::mo_relaxed : to_relacy(order);
}

Shadow& shadow_of(const Word* word) {
  const auto found = std::ranges::find_if(
      execution->shadows, [&](const Shadow& shadow) { return shadow.word == word || shadow.word == nullptr; });
  require(found != execution->shadows.end(), "the scenario has more words than the checker");
  if (found->word == nullptr) {
    found->word = word;
    found->initial = *word;
    for (const Name& name : execution->names) {
      if (word >= name.first && word < name.first + name.count) found->name = name.text;
    }
  }
  return *found;
}

/// Lets other threads run, and then makes the access. Relacy's random search would switch threads at nearly every step,
/// and so never leave one far behind; a stride makes it switch less often.
template <class Act>
auto step(const Word* loaded, Act act) {
  // The writer has one loop that spins on a word without a pause. Relacy needs to be told of such loops.
  const bool spins = std::exchange(execution->polled.at(current_thread()), loaded) == loaded && loaded != nullptr;
  if (spins) {
    rl::yield(1, {"a spin"});
  } else if (execution->stride == 1 || rl::rand(execution->stride) == 0) {
    rl::ctx().sched();
  }
  const rl::preemption_disabler uninterrupted(rl::ctx());
  return act();
}

std::span<std::optional<rl::var<char>>> cells_of(const void* bytes, std::size_t size) {
  const auto* first = static_cast<const char*>(bytes);
  for (const Payload& payload : execution->payloads) {
    if (size == 0 || first < payload.first || first >= payload.first + payload.size) continue;
    const std::size_t offset = first - payload.first;
    require(offset + size <= payload.size, "a copy runs past the ring's end");
    return std::span(execution->cells)
        .subspan(payload.first_cell + offset / kCell, (offset + size - 1) / kCell - offset / kCell + 1);
  }
  return {};
}

/// Relacy would take every allocation for one to check, and double the search at each `delete`.
struct UncheckedHeap : rl::context {
  static void begin() { rl::ctx().*(&UncheckedHeap::disable_alloc_) = 1; }
};

template <rl::thread_id_t kThreads>
class Suite : public rl::test_suite<Suite<kThreads>, kThreads> {  // NOLINT(bugprone-crtp-*): the base is Relacy's.
 public:
  void before() {
    UncheckedHeap::begin();
    execution = &execution_;
    scenario_ = request.subject->make();
    for (Shadow& shadow : execution_.shadows) shadow.atomic.emplace(0);
    for (auto& cell : std::span(execution_.cells).first(execution_.cell_count)) cell.emplace(0);
    if (rl::ctx().is_random_sched()) execution_.stride = 1U << (2 * rl::rand(3));
    execution_.concurrent = true;
  }

  void thread(unsigned index) {
    guarded([&] { scenario_->run(index); });
  }

  void after() {
    execution_.concurrent = false;
    guarded([&] { scenario_->finish(); });
  }

 private:
  /// A failure leaves the thread's stack for good, which it may not do inside a handler.
  template <class Work>
  static void guarded(Work work) {
    std::string thrown;
    try {
      work();
    } catch (const std::exception& error) {
      thrown = error.what();
    }
    require(thrown.empty(), thrown.c_str());
  }

  Execution execution_;
  std::unique_ptr<Scenario> scenario_;
};

rl::test_params parameters_of(Search search) {
  rl::test_params parameters;
  parameters.search_type = search.kind == Search::Kind::random    ? rl::sched_random
                           : search.kind == Search::Kind::bounded ? rl::sched_bound
                                                                  : rl::sched_full;
  parameters.iteration_count = search.limit;
  parameters.context_bound = search.limit;
  parameters.execution_depth_limit = kLongestExecution;
  return parameters;
}

std::string failure_of(rl::test_result_e result) {
  switch (result) {
    case rl::test_result_success: return {};
    case rl::test_result_data_race: return std::string(request.access);
    case rl::test_result_deadlock: return std::string(kDeadlock);
    case rl::test_result_user_assert_failed: return request.failure;
    default: return rl::test_result_str(result);
  }
}

}  // namespace

Verdict check(const Subject& subject, Search search, const std::vector<Weakening>& weakenings) {
  request = {&subject, &weakenings};
  std::ostringstream trace;
  std::ostream nowhere(nullptr);
  rl::test_params parameters = parameters_of(search);
  parameters.output_stream = &trace;
  parameters.progress_stream = &nowhere;
  switch (subject.threads) {
    case 2: rl::simulate<Suite<2>>(parameters); break;
    case 3: rl::simulate<Suite<3>>(parameters); break;
    case 4: rl::simulate<Suite<4>>(parameters); break;
    case kMaxThreads: rl::simulate<Suite<kMaxThreads>>(parameters); break;
    default: throw std::invalid_argument("a scenario has 2 to 5 threads");
  }
  Verdict verdict{failure_of(parameters.test_result), parameters.stop_iteration, trace.str()};
  execution = nullptr;
  request = {};
  return verdict;
}

void name_words(const Word* first, std::size_t count, const char* name) {
  execution->names.push_back({first, count, name});
}

void watch_payload(const char* first, std::size_t size) {
  execution->payloads.push_back({first, size, execution->cell_count});
  execution->cell_count += size / kCell;
  require(execution->cell_count <= kMaxCells, "the scenario has more cells than the checker");
}

void require(bool condition, const char* failure) {
  if (condition) return;
  request.failure = failure;
  rl::ctx().fail_test(failure, rl::test_result_user_assert_failed, {"require"});
}

void yield() {
  execution->polled.at(current_thread()) = nullptr;
  rl::yield(1, {"yield"});
}

void sleep() { rl::ctx().park_current_thread(false, false, false, {"sleep"}); }

void wake(unsigned thread) { rl::ctx().unpark_thread(static_cast<rl::thread_id_t>(thread), false, {"wake"}); }

unsigned current_thread() { return rl::thread_index(); }

unsigned choose(unsigned count) { return rl::rand(count); }

bool is_weakened(Access access, std::string_view target) {
  return std::ranges::any_of(*request.weakenings, [&](const Weakening& weakening) {
    return weakening.access == access && (weakening.target.empty() || weakening.target == target);
  });
}

Word load(const Word* word, int order) {
  latest_order = order;
  if (!is_concurrent()) return *word;
  const Shadow& shadow = shadow_of(word);
  return step(word, [&] {
    return shadow.initial + shadow.atomic->load(order_of(Access::load, shadow, order), shadow.where());
  });
}

void store(Word* word, Word value, int order) {
  latest_order = order;
  if (is_concurrent()) {
    Shadow& shadow = shadow_of(word);
    step(nullptr,
         [&] { shadow.atomic->store(value - shadow.initial, order_of(Access::store, shadow, order), shadow.where()); });
  }
  *word = value;
}

Word add(Word* word, Word amount, int order) {
  latest_order = order;
  if (is_concurrent()) {
    Shadow& shadow = shadow_of(word);
    step(nullptr, [&] { shadow.atomic->fetch_add(amount, order_of(Access::add, shadow, order), shadow.where()); });
  }
  return std::exchange(*word, *word + amount);
}

bool exchange(Word* word, Word* expected, Word value, bool weak, int order, int failure_order) {
  latest_order = order;
  bool done = *word == *expected;
  if (is_concurrent()) {
    Shadow& shadow = shadow_of(word);
    done = step(nullptr, [&] {
      Word seen = *expected - shadow.initial;
      const Word wanted = value - shadow.initial;
      const rl::memory_order success = order_of(Access::exchange, shadow, order);
      const rl::memory_order failure = order_of(Access::exchange, shadow, failure_order);
      return weak
                 ? shadow.atomic->compare_exchange(rl::bool_t<true>(), seen, wanted, success, failure, shadow.where())
                 : shadow.atomic->compare_exchange(rl::bool_t<false>(), seen, wanted, success, failure, shadow.where());
    });
  }
  *expected = *word;
  if (done) *word = value;
  return done;
}

void fence(int order) {
  latest_order = order;
  if (!is_concurrent()) return;
  const bool weakened = is_weakened(Access::fence, current_thread() == 0 ? "reader" : "writer");
  step(nullptr, [&] { rl::atomic_thread_fence(weakened ? rl::mo_acq_rel : to_relacy(order), {"fence"}); });
}

void copy(void* to, const void* from, std::size_t size) {
  if (is_concurrent()) {
    request.access = kRacingRead;
    for (auto& cell : cells_of(from, size)) (*cell)({"payload"}).load();
    request.access = kRacingWrite;
    for (auto& cell : cells_of(to, size)) (*cell)({"payload"}).store(0);
  }
  std::memcpy(to, from, size);
}

int last_order() { return latest_order; }

}  // namespace perdix::model
