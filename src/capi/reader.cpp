#include <perdix/reader.hpp>

#include <deque>

#include "capi/boundary.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
struct perdix_reader {
  perdix::EventReader reader;
  // The latest event, and its form for C, which points into the others.
  perdix::Event event;
  std::deque<std::vector<perdix_value>> lists;
  std::vector<const char*> metric_names;
  perdix_event view;
};

namespace perdix::capi {
namespace {

ReadOptions given_read_options(const perdix_read_options* theirs) {
  const perdix_read_options options = read_growing(theirs, "perdix_read_options");
  if (options.follow < PERDIX_FOLLOW_NO || options.follow > PERDIX_FOLLOW_FOREVER) {
    throw Error("follow must be one of the PERDIX_FOLLOW constants");
  }
  return {static_cast<Follow>(options.follow), given_strings(options.hosts, options.host_count, "hosts")};
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than an array's dimensions.
const perdix_value* view_of(const std::vector<Value>& values, std::deque<std::vector<perdix_value>>& lists) {
  std::vector<perdix_value>& views = lists.emplace_back();
  for (const Value& value : values) {
    perdix_value view{static_cast<std::int32_t>(value.index())};
    if (const auto* flag = std::get_if<bool>(&value)) view.as.integer = *flag ? 1 : 0;
    if (const auto* number = std::get_if<std::int64_t>(&value)) view.as.integer = *number;
    if (const auto* number = std::get_if<std::uint64_t>(&value)) view.as.unsigned_integer = *number;
    if (const auto* number = std::get_if<double>(&value)) view.as.real = *number;
    if (const auto* text = std::get_if<std::string>(&value))
      view = {view.type, text->size(), {.string = text->c_str()}};
    if (const auto* list = std::get_if<std::vector<Value>>(&value)) {
      view = {view.type, list->size(), {.items = view_of(*list, lists)}};
    }
    views.push_back(view);
  }
  return views.data();
}

template <class Number>
std::int64_t or_absent(std::optional<Number> number) {
  return number ? static_cast<std::int64_t>(*number) : -1;
}

const perdix_event* keep(perdix_reader& reader, std::optional<Event> next) {
  if (!next) return nullptr;
  const Event& event = reader.event = std::move(*next);
  reader.lists.clear();
  reader.metric_names.clear();
  std::vector<Value> numbers;
  for (const Metric& metric : event.metrics) {
    reader.metric_names.push_back(metric.name.c_str());
    numbers.push_back(metric.value);
  }
  reader.view = {.kind = static_cast<std::int32_t>(event.kind),
                 .run = event.run,
                 .stream = event.stream.c_str(),
                 .time = event.time.time_since_epoch().count(),
                 .text = event.text.c_str(),
                 .length = event.text.size(),
                 .level = static_cast<std::int32_t>(event.level),
                 .role = static_cast<std::int32_t>(event.role),
                 .values = view_of(event.values, reader.lists),
                 .value_count = event.values.size(),
                 .token = or_absent(event.token),
                 .block = event.place ? event.place->block.data() : nullptr,
                 .thread = event.place ? event.place->thread.data() : nullptr,
                 .file = event.file.c_str(),
                 .line = event.line,
                 .exit = event.exit.value_or(-1),
                 .reason = event.reason.c_str(),
                 .message = event.message.c_str(),
                 .missing_records = event.missing ? static_cast<std::int64_t>(event.missing->records) : -1,
                 .missing_bytes = event.missing ? static_cast<std::int64_t>(event.missing->bytes) : -1,
                 .early = event.early ? 1 : 0,
                 .metric_names = reader.metric_names.data(),
                 .metric_values = view_of(numbers, reader.lists),
                 .metric_count = numbers.size()};
  return &reader.view;
}

perdix_status take(perdix_reader* reader, std::optional<Event> (EventReader::*how)(), const perdix_event** event) {
  return guarded([&] {
    const perdix_event*& place = place_for(event, "event");
    place = keep(*given(reader, "reader"), (given(reader, "reader")->reader.*how)());
  });
}

}  // namespace
}  // namespace perdix::capi

using namespace perdix::capi;

perdix_status perdix_reader_open(const char* const* patterns, size_t pattern_count, const perdix_read_options* options,
                                 perdix_reader** reader) {
  return guarded([&] {
    perdix_reader*& place = place_for(reader, "reader");
    place = new perdix_reader{
        perdix::EventReader(given_strings(patterns, pattern_count, "patterns"), given_read_options(options))};
  });
}

perdix_status perdix_reader_next(perdix_reader* reader, const perdix_event** event) {
  return take(reader, &perdix::EventReader::next, event);
}

perdix_status perdix_reader_poll(perdix_reader* reader, const perdix_event** event) {
  return take(reader, &perdix::EventReader::poll, event);
}

int perdix_reader_waiting(const perdix_reader* reader, int* fd, int* timeout_ms) {
  if (reader == nullptr || reader->reader.is_done()) return 0;
  if (fd != nullptr) *fd = reader->reader.fd();
  if (timeout_ms != nullptr) {
    *timeout_ms = static_cast<int>(reader->reader.timeout().value_or(std::chrono::milliseconds(-1)).count());
  }
  return 1;
}

void perdix_reader_free(perdix_reader* reader) { delete reader; }

perdix_status perdix_list_streams(const char* const* patterns, size_t pattern_count, const perdix_read_options* options,
                                  void (*visit)(const perdix_stream_info* info, void* context), void* context) {
  return guarded([&] {
    given(visit, "visit");
    for (const perdix::StreamInfo& stream :
         perdix::list_streams(given_strings(patterns, pattern_count, "patterns"), given_read_options(options).hosts)) {
      std::vector<perdix_label> labels;
      labels.reserve(stream.labels.size());
      for (const auto& [key, value] : stream.labels) labels.push_back({key.c_str(), value.c_str()});
      const perdix_stream_info info{
          .name = stream.name.c_str(),
          .state = stream.state.c_str(),
          .reason = stream.reason.c_str(),
          .host = stream.host.c_str(),
          .run = stream.run,
          .exit = stream.exit.value_or(-1),
          .records = stream.records,
          .bytes = stream.bytes,
          .dropped = stream.dropped,
          .attention = stream.attention ? 1 : 0,
          .killed = stream.killed ? 1 : 0,
          .labels = labels.data(),
          .label_count = labels.size(),
          .opened = stream.opened.time_since_epoch().count(),
          .updated = stream.updated.time_since_epoch().count(),
          .tokens = or_absent(stream.tokens),
          .tokens_per_second = stream.tokens_per_second.value_or(-1),
          .time_to_first_token = stream.time_to_first_token.value_or(-1),
          .quiet = stream.quiet.value_or(-1),
          .silent_since = stream.silent_since ? stream.silent_since->time_since_epoch().count() : -1};
      visit(&info, context);
    }
  });
}
