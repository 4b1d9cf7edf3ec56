// What every function of the C API does on its way in and out.
#pragma once

#include <perdix/perdix.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <perdix/tokens.hpp>
#include <span>
#include <string>
#include <vector>

#include "producer/idle.hpp"
#include "producer/stream_pipe.hpp"
#include "ring/control.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct perdix_producer {
  perdix::Producer producer;
};

struct perdix_stream {
  perdix::Stream stream;
  // These two still name it once a batch has taken it.
  perdix::detail::ProducerCore* core;
  perdix::detail::u32 id;
  std::shared_ptr<perdix::producer::StreamPipe> pipe;  // Set once, before `has_pipe`.
  std::atomic<bool> has_pipe = false;
};

struct perdix_batch {
  perdix::TokenBatch batch;
  std::size_t rows;
  std::mutex mutex;
  std::optional<int> device;  // Set by the first writer.
};
// NOLINTEND(readability-identifier-naming)

namespace perdix::capi {

void set_last_error(const char* message) noexcept;

/// `work` returns nothing, or whether its output was stored.
template <class Work>
perdix_status guarded(Work work) noexcept {
  perdix_status status = PERDIX_NOT_STORED;
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return PERDIX_OK;
    } else if (work()) {
      return PERDIX_OK;
    }
  } catch (const std::exception& error) {
    set_last_error(error.what());
    status = PERDIX_FAILED;
  }
  producer::halt_if_terminated();
  return status;
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(std::string(name) + " must not be NULL");
  return pointer;
}

template <class T>
std::span<const T> given(const T* items, std::size_t count, const char* name) {
  return {count == 0 ? items : given(items, name), count};
}

inline std::vector<std::string> given_strings(const char* const* strings, std::size_t count, const char* name) {
  std::vector<std::string> copies;
  for (const char* string : given(strings, count, name)) copies.emplace_back(given(string, name));
  return copies;
}

inline std::string_view given_text(const void* data, std::size_t length, const char* name) {
  return {given(static_cast<const char*>(data), length, name).data(), length};
}

/// Clears the place for a new handle, so that it can be freed whatever happens next.
template <class T>
T*& place_for(T** handle, const char* name) {
  return *given(handle, name) = nullptr;
}

/// A struct that starts with its size, from a caller whose header may be older or newer than ours.
template <class T>
T read_growing(const T* theirs, const char* name) {
  T ours{};
  if (theirs == nullptr) return ours;
  constexpr std::size_t kLargest = 4096;
  const std::size_t size = theirs->size;
  if (size < sizeof size || size > kLargest) throw Error("set the size of a " + std::string(name) + " to its sizeof");
  const std::size_t known = std::min(size, sizeof ours);
  const std::string_view unknown(reinterpret_cast<const char*>(theirs) + known, size - known);
  if (unknown.find_first_not_of('\0') != std::string_view::npos) {
    throw Error("this " + std::string(name) + " sets a field that needs a newer libperdix");
  }
  std::memcpy(&ours, theirs, known);
  return ours;
}

/// Copies a value into the caller's buffer.
void give(const void* value, std::size_t size, void* buffer, std::size_t capacity, const char* name);

template <class Enum>
Enum checked_enum(int value, Enum last, const char* name) {
  if (value < 0 || value > static_cast<int>(last)) throw Error(std::to_string(value) + " is no " + name);
  return static_cast<Enum>(value);
}

inline Level checked_level(int level) { return checked_enum(level, Level::error, "level"); }
inline Role checked_role(int role) { return checked_enum(role, Role::assistant, "role"); }

/// Adds the usual labels to an opening that has none.
perdix_stream* open_stream(perdix_producer* producer, ring::Opening opening, const perdix_label* labels,
                           std::size_t label_count, bool echo);

/// Null for none.
detail::ProducerCore* core_of(const perdix_producer* producer);

inline std::string_view or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace perdix::capi
