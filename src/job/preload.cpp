#include "job/preload.hpp"

#include <unistd.h>

#include <algorithm>

#include "os/process.hpp"
#include "protocol/instance.hpp"
#include "streams/name.hpp"

namespace perdix::job {
namespace {

constexpr const char* kPreloadLibrary = "libperdix-preload.so";
constexpr const char* kCaptureLibrary = "libperdix-capture.so";
constexpr const char* kPreloadSeparators = " :";
// AddressSanitizer ends a program in which its runtime is not the first library.
constexpr std::string_view kAsanOption = "verify_asan_link_order=0";

/// The loader has no escapes, and expands `$LIB` and its kin.
bool fits_ld_preload(const os::Path& path) { return path.native().find_first_of(" :$") == std::string::npos; }

/// The link stays, since the job's processes may start others at any time.
os::Path link_in(const os::Path& parent, const os::Path& library) {
  const os::Path folder = parent / ("preload-" + streams::producer_text(std::hash<std::string>()(library.native())));
  os::make_private_directory(parent);
  os::make_private_directory(folder);
  os::Path link = folder / kPreloadLibrary;
  if (symlink(library.c_str(), link.c_str()) != 0 && errno != EEXIST) os::fail("cannot create", link.native());
  std::error_code unknown;
  if (std::filesystem::read_symlink(link, unknown) != library) {
    throw Error(link.native() + " is not a link to " + library.native() + "; delete it");
  }
  return link;
}

os::Path link_to(const os::Path& library) {
  const protocol::Instance instance = protocol::Instance::from_environment();
  if (fits_ld_preload(instance.links())) {
    instance.prepare();
    return link_in(instance.links(), library);
  }
  const os::Path temporary = os::variable("TMPDIR").value_or("");
  const os::Path root = temporary.is_absolute() && fits_ld_preload(temporary) ? temporary : "/tmp";
  return link_in(root / ("perdix-" + std::to_string(geteuid())), library);
}

}  // namespace

os::Path find_preload_library() {
  if (PERDIX_HAS_CUDA == 0) {
    throw Error("--kernels needs a perdix that was built with CUDA, and this one was built without");
  }
  const os::Path folder = os::this_program().parent_path().parent_path() / "lib" / "perdix";
  for (const os::Path& file : {folder / kPreloadLibrary, folder / kCaptureLibrary}) {
    if (access(file.c_str(), R_OK) != 0) os::fail("--kernels needs", file.native());
  }
  const os::Path library = folder / kPreloadLibrary;
  return fits_ld_preload(library) ? library : link_to(library);
}

std::vector<std::string> preload_variables(const os::Path& library) {
  std::string preload = "LD_PRELOAD=" + library.native();
  const std::string others = os::variable("LD_PRELOAD").value_or("");
  for (std::string_view rest = others; !rest.empty();) {
    const os::Path other = rest.substr(0, rest.find_first_of(kPreloadSeparators));
    rest.remove_prefix(std::min(other.native().size() + 1, rest.size()));
    if (!other.empty() && other.filename() != kPreloadLibrary) preload.append(":").append(other.native());
  }
  std::string asan = os::variable("ASAN_OPTIONS").value_or("");
  if (!asan.starts_with(kAsanOption)) asan = std::string(kAsanOption) + (asan.empty() ? "" : ":") + asan;
  return {preload, "ASAN_OPTIONS=" + asan};
}

}  // namespace perdix::job
