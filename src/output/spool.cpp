#include "output/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "os/files.hpp"
#include "os/mapping.hpp"
#include "os/process.hpp"

namespace perdix::output {
namespace {

constexpr std::size_t kMaxInMemory = std::size_t{128} << 10;

os::Path temporary_folder() { return os::variable("TMPDIR").value_or("/tmp"); }

os::Fd make_nameless_file() {
  const os::Path folder = temporary_folder();
  std::string path = folder / "perdix-XXXXXX";
  os::Fd file = os::Fd::checked(mkostemp(path.data(), O_CLOEXEC), "cannot create a file in", folder.native());
  unlink(path.c_str());
  return file;
}

}  // namespace

void Spool::append(std::string_view bytes) {
  if (latest_.size() + bytes.size() < kMaxInMemory) {
    latest_ += bytes;
    return;
  }
  if (!file_) file_ = make_nameless_file();
  for (const std::string_view piece : {std::string_view(latest_), bytes}) {
    os::write_at(file_, file_bytes_, piece, temporary_folder());
    file_bytes_ += piece.size();
  }
  std::string().swap(latest_);
}

void Spool::look(std::string_view more, const std::function<void(std::string_view)>& visit) const {
  if (size() == 0) return visit(more);
  const std::string rest = latest_ + std::string(more);
  if (!file_) return visit(rest);
  os::write_at(file_, file_bytes_, rest, temporary_folder());
  const os::Mapping whole(file_, file_bytes_ + rest.size());
  visit({whole.data(), whole.size()});
}

void Spool::drain(const std::function<void(std::string_view)>& sink) {
  std::vector<char> buffer(file_ ? kMaxInMemory : 0);
  for (std::uint64_t at = 0; at < file_bytes_; at += buffer.size())
    sink(os::read_at(file_, at, buffer).substr(0, file_bytes_ - at));
  sink(latest_);
  *this = {};
}

}  // namespace perdix::output
