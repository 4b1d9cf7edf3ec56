#include <algorithm>
#include <perdix/device/library.hpp>

#include "device/driver.hpp"

namespace perdix {
namespace {

std::string describe(std::span<const std::size_t> sizes) {
  std::string text;
  for (const std::size_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return sizes.empty() ? "no parameters" : "parameters of (" + text + ") bytes";
}

}  // namespace

struct CudaLibrary::Loaded {
  explicit Loaded(std::string_view code) : image(code) {
    detail::check(cudaLibraryLoadData(&handle, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
                  "cudaLibraryLoadData");
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() { detail::tolerate(cudaLibraryUnload(handle)); }

  // A copy ends PTX with the zero that CUDA looks for, aligns a binary, and outlasts lazy loading.
  std::string image;
  cudaLibrary_t handle = nullptr;
};

CudaLibrary::CudaLibrary(std::string_view image) {
  if (image.empty()) throw Error("cannot load device code from an empty image");
  loaded_ = std::make_shared<const Loaded>(image);
}

cudaKernel_t CudaLibrary::find(const std::string& name, std::span<const std::size_t> parameter_sizes) const {
  if (!loaded_) throw Error("cannot find kernel '" + name + "' in a CudaLibrary that was moved from");
  cudaKernel_t kernel = nullptr;
  detail::check(cudaLibraryGetKernel(&kernel, loaded_->handle, name.c_str()),
                ("cudaLibraryGetKernel for '" + name + "'").c_str());

  // Loads it now. Left to its first launch, loading could wait for ever beside a persistent kernel.
  cudaFuncAttributes attributes{};
  detail::check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");

  const auto actual = detail::driver::parameter_sizes(kernel);
  if (actual && !std::ranges::equal(*actual, parameter_sizes)) {
    throw Error("kernel '" + name + "' has " + describe(*actual) + ", but the signature given has " +
                describe(parameter_sizes));
  }
  return kernel;
}

}  // namespace perdix
