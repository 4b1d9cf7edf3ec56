#include <bit>
#include <limits>

#include "cli/shared_flags.hpp"
#include "client/location.hpp"
#include "client/reader.hpp"
#include "output/json.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"
#include "text/sanitizer.hpp"
#include "warps/survey.hpp"

namespace perdix::cli {
namespace {

streams::Info survey_stream(const std::string& name, const client::Location& location, warps::Survey& survey) {
  streams::Info stream;
  client::Reader reader({.patterns = {name}, .single = true}, location);
  while (const std::optional<protocol::Message> message = reader.next()) {
    if (const auto* info = std::get_if<streams::Info>(&*message)) stream = *info;
    if (const auto* event = std::get_if<streams::Event>(&*message)) survey.take(*event);
  }
  return stream;
}

void review_stream(protocol::Bookmark start, const client::Location& location, warps::Survey& survey) {
  client::Reader reader({.resume = protocol::Resume{.bookmarks = {start}}}, location);
  while (const std::optional<protocol::Message> message = reader.next()) {
    const auto* event = std::get_if<streams::Event>(&*message);
    if (event != nullptr && !survey.review(*event)) return;
  }
}

output::Json json_count(warps::WarpCount count) {
  if (count > std::numeric_limits<detail::u64>::max()) return static_cast<double>(count);
  return static_cast<detail::u64>(count);
}

output::Json json_range(const warps::Launch& launch, const warps::Range& range) {
  output::Json indexes = output::Json::array();
  for (detail::u32 bits = range.warps; bits != 0; bits &= bits - 1) indexes.push_back(std::countr_zero(bits));
  return {{"first_block", launch.index_of(range.first_block)},
          {"last_block", launch.index_of(range.last_block)},
          {"warps", indexes}};
}

output::Json json_record(const warps::LastRecord& record) {
  return {{"time", output::json_time(record.time)},
          {"text", record.text},
          {"level", streams::kLevelNames.at(static_cast<std::size_t>(record.level))},
          {"block", record.place.block},
          {"thread", record.place.thread}};
}

output::Json json_group(const warps::Launch& launch, const warps::Group& group) {
  output::Json object{{"warps", json_count(group.warps)}, {"logged", group.has_logged}};
  if (group.site && group.site->has_line()) object.update({{"file", group.site->file}, {"line", group.site->line}});
  if (group.site && !group.site->has_line()) object["format"] = group.site->format;
  for (const warps::Range& range : group.ranges) object["ranges"].push_back(json_range(launch, range));
  object["unlisted"] = json_count(group.unlisted());
  if (group.last) object["last"] = json_record(*group.last);
  return object;
}

output::Json json_survey(const streams::Info& stream, const warps::Survey& survey) {
  const warps::Report report = survey.report();
  output::Json object{{"stream", stream.definition.name}, {"run", stream.definition.run}, {"state", stream.state()}};
  if (stream.ending && !stream.ending->reason.empty()) object["reason"] = stream.ending->reason;
  object.update({{"launch", report.launch.number},
                 {"grid", report.launch.grid},
                 {"block_shape", report.launch.block_shape},
                 {"warps", json_count(report.launch.warps())},
                 {"other_launches", report.other_launches},
                 {"gaps", output::Json::array()}});
  for (const auto& [reason, gap] : survey.gaps()) object["gaps"].push_back(output::json_gap(gap));
  for (const warps::Group& group : report.groups) object["groups"].push_back(json_group(report.launch, group));
  return object;
}

std::string fate_of(const streams::Info& stream) {
  if (!stream.ending) return "is live";
  return (stream.ending->lost || stream.ending->killed ? "was " : "") + text::printable(describe(*stream.ending));
}

}  // namespace

int last(Flags& flags) {
  std::string name;
  std::optional<detail::u32> launch;
  bool json = false;
  Patterns hosts;
  flags.positional("NAME", name, "A stream that kernels write to").required().completes(Kind::stream);
  flags.option("--launch", "NUMBER", take_number(launch, "launch"), "This launch, in place of the newest");
  flags.toggle("--json", json, "As one JSON object");
  add_hosts(flags, hosts);
  flags.parse();

  const client::Location location = locate(hosts, {name});
  warps::Survey survey(launch);
  const streams::Info stream = survey_stream(name, location, survey);
  const std::string title = streams::quoted(stream.title());
  for (const auto& [reason, gap] : survey.gaps()) {
    output::complain(stream.title() + ": " + describe(gap) + ", so warps may have got further than it seems");
  }
  const std::optional<streams::Position> start = survey.start();
  if (!start) {
    const std::string who = launch ? "launch " + std::to_string(*launch) : "a kernel";
    const bool is_job = stream.definition.labels.contains("command");
    const std::string hint =
        is_job ? ". With 'run --kernels', a job's are in " + streams::quoted(stream.definition.name + "/kernels") : "";
    throw Error(title + " has no record from " + who + "; it " + fate_of(stream) + hint);
  }
  review_stream({stream.key, *start}, location, survey);
  output::print(json ? output::json_line(json_survey(stream, survey))
                     : describe(survey.report()) + title + " " + fate_of(stream) + '\n');
  return 0;
}

}  // namespace perdix::cli
