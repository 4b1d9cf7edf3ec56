#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace perdix::streams {

constexpr std::size_t kLongestName = 255;
constexpr std::size_t kMaxLabelBytes = 4096;

/// These throw an Error that says what is wrong.
void check_name(std::string_view name, std::string_view whose = "stream");
void check_labels(const std::map<std::string, std::string>& labels);

/// Fills in `{rank}`, `{host}` and `{job}`. One of several ranks gets `/rankN` added, unless it has used `{rank}`.
std::string expand_name(std::string_view name);

/// `name-number`, shortened first if that would be too long.
std::string numbered_name(std::string_view name, unsigned number);

/// `parent/pidN`, likewise.
std::string worker_name(std::string_view parent, unsigned process);

/// `name/program` for the name of this process's own job, which has that name live. Any other stays as it is.
std::string apart_from_own_job(std::string name);

// Each of these labels names another stream, whose next run puts this one among the earlier runs.
/// All the runs of a worker's stream belong to the run of its parent's in which they began.
inline constexpr const char* kParentLabel = "perdix.parent";
inline constexpr const char* kReplacedByLabel = "perdix.replaced_by";

/// `PERDIX_HOST`, or this machine's name.
std::string host_name();

/// A producer's id as it appears in file names: 16 hexadecimal digits.
std::string producer_text(std::uint64_t producer);

/// With control characters and broken UTF-8 as `\xNN`, to go into a message of one line.
std::string escaped(std::string_view text);
/// The same in single quotes, and cut short if it is much longer than a name.
std::string quoted(std::string_view text);

/// Orders `rank2` before `rank10`, and keeps a group's members together.
bool natural_less(std::string_view a, std::string_view b);

}  // namespace perdix::streams
