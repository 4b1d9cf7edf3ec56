#include "os/mapping.hpp"

#include <sys/mman.h>

namespace perdix::os {

Mapping::Mapping(const Fd& file, std::size_t size, std::size_t offset)
    : data_(static_cast<char*>(
          mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), static_cast<off_t>(offset)))),
      size_(size) {
  if (data_ == MAP_FAILED) fail("cannot map a ring");
  madvise(data_, size_, MADV_DONTFORK);
}

Mapping Mapping::again(char* start, std::size_t size) {
  void* const data = mremap(start, 0, size, MREMAP_MAYMOVE);
  if (data == MAP_FAILED) fail("cannot map a ring's annex");
  return {static_cast<char*>(data), size};
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

void Mapping::disconnect() {
  void* zeros =
      mmap(data_, size_, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (zeros != MAP_FAILED) data_ = static_cast<char*>(zeros);
}

}  // namespace perdix::os
