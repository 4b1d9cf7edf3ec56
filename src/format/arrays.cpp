#include "format/arrays.hpp"

#include <perdix/detail/frame_layout.hpp>
#include <perdix/error.hpp>

#include <algorithm>
#include <utility>
#include <vector>

#include "format/braces.hpp"
#include "format/python_field.hpp"
#include "format/statistics.hpp"
#include "os/bytes.hpp"

namespace perdix::format {
namespace {

void check_limit(std::size_t count, std::size_t most, const char* what) {
  if (count <= most) return;
  throw TooLarge("one print takes at most " + std::to_string(most) + " " + what + ", and this has " +
                 std::to_string(count));
}

// The specifications that are perdix's own. Python would refuse both.
constexpr std::string_view kQuietSpec = "quiet";
constexpr std::string_view kStatisticsSpec = "stats";

bool is_statistics(const Field& field, const ArrayForm& array) {
  return field.spec.starts_with(kStatisticsSpec) && array.elements() == Statistics::kNumbers &&
         array.type().kind() == ElementType::Kind::real && array.type().bytes() == sizeof(double);
}

Spec spec_of(const Field& field, std::span<const ArrayForm> arrays) {
  check_argument(field, arrays.size());
  const ArrayForm& array = arrays[field.index];
  std::string_view text = field.spec == kQuietSpec ? "" : field.spec;
  if (field.shows_name && text.empty() && array.type().kind() == ElementType::Kind::real) text = ".6g";
  if (is_statistics(field, array)) text.remove_prefix(kStatisticsSpec.size());
  try {
    return Spec::parse(text, array.type().kind());
  } catch (const Error& error) {
    refuse_field(field.whole, error.what());
  }
}

bool is_metric(const Field& field, const ArrayForm& array) {
  return !field.escaped_name.empty() && array.elements() == 1 && array.type().kind() != ElementType::Kind::complex;
}

/// Calls `on_text`, and `on_field` with a Field and its Spec. Writers and readers both come this way, so that whatever
/// was written can be read.
template <class OnText, class OnField>
void walk_template(std::string_view text, std::span<const ArrayForm> arrays, OnText on_text, OnField on_field) {
  check_limit(text.size(), kLongestTemplate, "bytes of template");
  check_limit(arrays.size(), kMaxArrays, "arrays");
  std::size_t held = 0;
  for (const ArrayForm& array : arrays) held += array.items();
  check_limit(held, kMaxElements, "elements");

  std::size_t printed = 0;
  std::size_t padding = 0;
  for (BraceReader reader(text); !reader.done();) {
    const Passage passage = reader.next();
    on_text(passage.text);
    if (!passage.field) continue;
    const Spec spec = spec_of(*passage.field, arrays);
    const ArrayForm& array = arrays[passage.field->index];
    printed += array.items();
    padding += std::size_t{array.elements()} * (spec.width + std::max(spec.precision, 0));
    check_limit(printed, kMaxElements, "elements in its fields");
    check_limit(padding, kMaxPadding, "characters of width and precision over all its elements");
    on_field(*passage.field, spec);
  }
}

/// Takes the elements off `values`.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxDimensions.
void print_nested(const Spec& spec, ElementType type, std::span<const std::uint32_t> shape, std::uint32_t cut_axes,
                  std::string_view& values, TextBuffer& out) {
  if (shape.empty()) {
    print_element(spec, type, values, out);
    values.remove_prefix(type.bytes());
    return;
  }
  out.append("[");
  for (std::uint32_t i = 0; i < shape.front(); ++i) {
    if (i > 0) out.append(", ");
    if ((cut_axes & 1) != 0 && i == shape.front() / 2) out.append("..., ");
    print_nested(spec, type, shape.subspan(1), cut_axes >> 1, values, out);
  }
  out.append("]");
}

std::string_view take_bytes(std::string_view& rest, std::size_t count) {
  if (count > rest.size()) throw Error("it is cut short");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

template <class T>
T take_number(std::string_view& rest) {
  return os::load<T>(take_bytes(rest, sizeof(T)));
}

ArrayForm take_form(std::string_view& rest) {
  const auto code = take_number<std::uint8_t>(rest);
  const ElementType type(code, take_number<std::uint8_t>(rest));
  const auto dimensions = take_number<std::uint8_t>(rest);
  check_limit(dimensions, kMaxDimensions, "dimensions in an array");
  std::array<std::int64_t, kMaxDimensions> shape{};
  std::uint32_t cut_axes = 0;
  for (std::size_t i = 0; i < dimensions; ++i) {
    const auto extent = take_number<std::uint32_t>(rest);
    shape[i] = extent & ~kCutExtent;
    cut_axes |= (extent / kCutExtent) << i;
  }
  return {type, std::span(shape).first(dimensions), cut_axes};
}

/// Takes the elements off `values`.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxDimensions.
Value take_nested(ElementType type, std::span<const std::uint32_t> shape, std::uint32_t cut_axes,
                  std::string_view& values) {
  if (shape.empty()) return type.value(take_bytes(values, type.bytes()));
  std::vector<Value> list;
  for (std::uint32_t i = 0; i < shape.front(); ++i) {
    if ((cut_axes & 1) != 0 && i == shape.front() / 2) list.emplace_back(nullptr);
    list.push_back(take_nested(type, shape.subspan(1), cut_axes >> 1, values));
  }
  return list;
}

/// Calls `on_text`, and `on_field` with a Field, its Spec, its ArrayForm and its elements.
template <class OnText, class OnField>
void walk_record(std::string_view record, OnText on_text, OnField on_field) {
  std::string_view rest = record;
  const auto text_bytes = take_number<std::uint32_t>(rest);
  const auto count = take_number<std::uint32_t>(rest);
  check_limit(count, kMaxArrays, "arrays");
  const std::string_view text = take_bytes(rest, text_bytes);
  std::vector<ArrayForm> arrays;
  arrays.reserve(count);
  while (arrays.size() < count) arrays.push_back(take_form(rest));
  take_bytes(rest, (rest.size() - record.size()) % detail::kCellBytes);
  std::array<std::string_view, kMaxArrays> values;
  for (std::size_t i = 0; i < count; ++i) values[i] = take_bytes(rest, arrays[i].record_bytes());
  if (!rest.empty()) throw Error("it goes on after its last array");

  walk_template(text, arrays, on_text, [&](const Field& field, const Spec& spec) {
    on_field(field, spec, arrays[field.index], values[field.index]);
  });
}

}  // namespace

ArrayForm::ArrayForm(ElementType type, std::span<const std::int64_t> shape, std::uint32_t cut_axes)
    : type_(type), dimensions_(shape.size()), cut_axes_(cut_axes) {
  check_limit(shape.size(), kMaxDimensions, "dimensions in an array");
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] < 0) throw Error("an array has a negative extent, " + std::to_string(shape[i]));
    // Nothing is printed of the dimensions inside an empty one.
    if (elements_ == 0) continue;
    if (std::cmp_greater(shape[i], kMaxElements / elements_)) {
      std::string extents;
      for (const std::int64_t extent : shape) extents += (extents.empty() ? "" : ", ") + std::to_string(extent);
      throw TooLarge("one print takes at most " + std::to_string(kMaxElements) +
                     " elements, and an array's shape is (" + extents + "); print a slice of it");
    }
    extents_[i] = static_cast<std::uint32_t>(shape[i]);
    elements_ *= extents_[i];
    items_ = std::max(items_, elements_);
  }
}

std::uint32_t ArrayForm::record_bytes() const {
  return detail::round_up(std::uint64_t{elements_} * type_.bytes(), detail::kCellBytes);
}

std::uint64_t begin_arrays_record(std::string_view text, std::span<const ArrayForm> arrays, std::string& record) {
  std::uint64_t metrics = 0;
  walk_template(
      text, arrays, [](std::string_view /*plain*/) {},
      [&](const Field& field, const Spec& /*spec*/) {
        if (is_metric(field, arrays[field.index])) metrics |= std::uint64_t{1} << field.index;
      });
  record = os::bytes_of(static_cast<std::uint32_t>(text.size()));
  record += os::bytes_of(static_cast<std::uint32_t>(arrays.size()));
  record += text;
  for (const ArrayForm& array : arrays) {
    record += static_cast<char>(array.type().code());
    record += static_cast<char>(array.type().bytes() * 8);
    record += static_cast<char>(array.shape().size());
    for (std::size_t i = 0; i < array.shape().size(); ++i) {
      record += os::bytes_of(array.shape()[i] | ((array.cut_axes() >> i & 1) * kCutExtent));
    }
  }
  record.resize(detail::round_up(record.size(), detail::kCellBytes));
  return metrics;
}

void append_arrays(std::string_view record, TextBuffer& out) {
  const std::size_t start = out.size();
  try {
    walk_record(
        record, [&](std::string_view plain) { out.append(plain); },
        [&](const Field& field, const Spec& spec, const ArrayForm& array, std::string_view elements) {
          if (field.spec == kQuietSpec) return;
          if (is_statistics(field, array)) return append_statistics(spec, elements, out);
          if (field.shows_name) out.append(field.name() + "=");
          if (field.shows_name && array.elements() == 1) return print_element(spec, array.type(), elements, out);
          print_nested(spec, array.type(), array.shape(), array.cut_axes(), elements, out);
        });
  } catch (const Error& error) {
    out.reach(out.text().data() + start);
    out.append(std::string("perdix: a record of arrays cannot be read: ") + error.what() + "\n");
  }
}

std::vector<Value> values_of_arrays(std::string_view record) try {
  std::vector<Value> values;
  walk_record(
      record, [](std::string_view /*plain*/) {},
      [&](const Field& /*field*/, const Spec& /*spec*/, const ArrayForm& array, std::string_view elements) {
        values.push_back(take_nested(array.type(), array.shape(), array.cut_axes(), elements));
      });
  return values;
} catch (const Error&) {
  return {};
}

std::vector<Metric> metrics_of_arrays(std::string_view record) try {
  constexpr std::size_t kUsualCount = 4;
  std::vector<Metric> metrics;
  walk_record(
      record, [](std::string_view /*plain*/) {},
      [&](const Field& field, const Spec& /*spec*/, const ArrayForm& array, std::string_view elements) {
        if (!is_metric(field, array)) return;
        std::string name = field.name();
        if (std::ranges::find(metrics, name, &Metric::name) != metrics.end()) return;
        metrics.reserve(kUsualCount);
        metrics.push_back({std::move(name), array.type().value(elements)});
      });
  return metrics;
} catch (const Error&) {
  return {};
}

}  // namespace perdix::format
