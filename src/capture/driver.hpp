// The driver's functions for modules. They are not looked up through the CUDA runtime, so that a process whose modules
// are all silent never starts perdix's copy of it.
#pragma once

#include <cuda.h>

#include <perdix/error.hpp>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "preload/interface.hpp"

namespace perdix::capture {

/// What any of these throws once a kernel has faulted in the context. The program hears of that by itself.
class Faulted : public Error {
 public:
  using Error::Error;
};

/// Nothing if the thread has no context.
std::optional<std::uint64_t> current_context_id();

/// Of the current context's card, or of all that the process can use: 90 for sm_90.
std::set<unsigned> architectures(bool of_current_context);

/// Of each thread in the current context.
std::size_t stack_bytes();
void set_stack_bytes(std::size_t bytes);

/// Its handle, or null.
void* module_of(CUfunction kernel);

/// A module, which lies in one context, or a library, which the driver loads into each that uses it. It throws
/// modules::Unsupported with what the driver says.
class Module {
 public:
  /// Loads `image` in the way that the program asked for its own.
  Module(const preload::Load& load, const void* image);

  void* handle() const { return handle_; }
  bool is_library() const { return is_library_; }
  void unload() const;

  /// The driver compiles and loads the kernel for this, and so shows whether it can.
  unsigned registers_of(const std::string& kernel) const;
  /// Not for a library. Drivers before 545 cannot be asked for a kernel's name.
  bool has_by_name(CUfunction kernel, const std::string& name) const;
  /// In the current context.
  void* address_of(const char* variable) const;

 private:
  void* handle_ = nullptr;
  bool is_library_;
};

}  // namespace perdix::capture
