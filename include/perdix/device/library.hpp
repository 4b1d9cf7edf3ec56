#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <perdix/device/runtime.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace perdix {

template <typename Signature>
class LoadedKernel;

/// A kernel from a CudaLibrary, for `launch`. It keeps its library loaded.
template <typename... Parameters>
class LoadedKernel<void(Parameters...)> {
 public:
  /// For CUDA calls that take a kernel, such as `cudaFuncSetAttribute`.
  cudaKernel_t get() const noexcept { return handle_.get(); }

 private:
  friend class CudaLibrary;
  using Handle = std::shared_ptr<std::remove_pointer_t<cudaKernel_t>>;

  static constexpr std::array<std::size_t, sizeof...(Parameters)> kParameterSizes = {sizeof(Parameters)...};

  explicit LoadedKernel(Handle handle) noexcept : handle_(std::move(handle)) {}

  Handle handle_;
};

/// Device code loaded at run time. Copies share it, and it is unloaded with the last copy or kernel.
class CudaLibrary {
 public:
  /// `image` holds PTX text, or the bytes of a whole cubin or fatbin. It is not needed afterwards.
  explicit CudaLibrary(std::string_view image);

  /// Finds a kernel by its symbol, as in `kernel<void(float*, int)>("scale")`, and loads it onto the current GPU.
  /// Throws unless the number and sizes of its parameters are those of `Signature`, which drivers tell from 550 on.
  template <typename Signature>
  LoadedKernel<Signature> kernel(const std::string& name) const {
    return LoadedKernel<Signature>({loaded_, find(name, LoadedKernel<Signature>::kParameterSizes)});
  }

 private:
  struct Loaded;

  cudaKernel_t find(const std::string& name, std::span<const std::size_t> parameter_sizes) const;

  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace perdix
