#include "metrics/csv.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "streams/name.hpp"
#include "utf8/utf8.hpp"

namespace perdix::metrics {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{64} << 10;
// Excel takes a file without it for the system's legacy encoding.
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// A spreadsheet reads these in its user's language: English, German, French, Spanish, Italian, Portuguese or Dutch.
// Each word has a space on both sides.
constexpr std::string_view kValueWords =
    " true false wahr falsch vrai faux verdadero falso vero verdadeiro waar onwaar nan inf infinity ";
constexpr std::string_view kDateWords =
    " january february march april may june july august september october november december"
    " monday tuesday wednesday thursday friday saturday sunday"
    " januar februar märz mrz mai juni juli oktober dezember"
    " janvier février mars avril juin juillet août septembre octobre novembre décembre"
    " enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
    " gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre"
    " janeiro fevereiro março maio junho julho setembro outubro novembro dezembro"
    " januari februari maart mrt mei augustus ";
constexpr std::size_t kShortestDateWord = 3;

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

/// Of Latin, Greek or Cyrillic.
bool is_letter(char32_t character) {
  if (character >= 0xC0) return character < 0x530 && character != U'×' && character != U'÷';
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

/// Kana, Han or Hangul, in which a date can start with its era.
bool is_east_asian(char32_t character) { return character >= 0x3040 && character < 0xD7A4; }

std::string_view first_word(std::string_view name) {
  std::string_view rest = name;
  for (std::string_view next = rest; !next.empty() && is_letter(text::take_character(next));) rest = next;
  return name.substr(0, name.size() - rest.size());
}

/// Lists what is safe, since what is not differs between programs and languages.
bool stays_text(std::string_view name) {
  if (name.empty() || name.front() == '_') return true;
  const bool has_digit = std::ranges::any_of(name, is_digit);
  if (std::string_view rest = name; is_east_asian(text::take_character(rest))) return !has_digit;
  std::string word(first_word(name));
  if (word.empty()) return false;
  for (char& byte : word) byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  const std::string_view rest = name.substr(word.size());
  if (rest.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return kValueWords.find(' ' + word + ' ') == std::string_view::npos;
  }
  // `mar1` and `Sept-2` are dates, and `dec_1` is not.
  const bool is_date = has_digit && word.size() >= kShortestDateWord && rest.find('_') == std::string_view::npos &&
                       kDateWords.find(' ' + word) != std::string_view::npos;
  return !is_date;
}

template <class Number>
void append_number(Number number, std::string& out) {
  std::array<char, 32> digits;  // NOLINT(*-member-init)
  const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  out.append(digits.data(), end - digits.data());
}

void append_value(const Point& point, std::string& out) {
  if (point.type == Type::natural) return append_number(point.bits, out);
  if (point.type != Type::real) return append_number(static_cast<std::int64_t>(point.bits), out);
  const double real = point.real();
  if (!std::isfinite(real)) {
    out += std::isnan(real) ? "NaN" : (real < 0 ? "-Infinity" : "Infinity");
    return;
  }
  const std::size_t start = out.size();
  append_number(real, out);
  if (real == std::trunc(real) && out.find('e', start) == std::string::npos) out += ".0";
}

/// Unix seconds, to the microsecond as in JSON.
void append_time(std::uint64_t nanoseconds, std::string& out) {
  constexpr std::uint64_t kMillion = 1'000'000;
  const std::uint64_t microseconds = nanoseconds / 1000;
  append_number(microseconds / kMillion, out);
  const std::size_t point = out.size();
  append_number(kMillion + (microseconds % kMillion), out);
  out[point] = '.';
}

/// Gives a stream's values of one metric row by row.
class ColumnReader {
 public:
  ColumnReader(const Stream& stream, std::size_t metric) {
    const auto found = stream.series.find(metric);
    if (found == stream.series.end()) return;
    rest_ = found->second.points();
    if (std::ranges::is_sorted(rest_, {}, &Point::row)) return;
    sorted_.assign(rest_.begin(), rest_.end());
    std::ranges::sort(sorted_, {}, &Point::row);
    rest_ = sorted_;
  }

  void append(std::size_t row, std::string& out) {
    if (rest_.empty() || rest_.front().row != row) return;
    append_value(rest_.front(), out);
    rest_ = rest_.subspan(1);
  }

 private:
  std::span<const Point> rest_;
  std::vector<Point> sorted_;
};

}  // namespace

std::string csv_name(std::string_view name) {
  std::string field = stays_text(name) ? "" : "'";
  for (const char byte : name) field.append(byte == '"' ? 2 : 1, byte);
  // An import can also split at semicolons, tabs and spaces.
  return field.find_first_of(",\"\n\r;\t ") != std::string::npos ? '"' + field + '"' : field;
}

void write_csv(const Sheet& sheet, bool for_terminal, const std::function<void(std::string_view)>& write) {
  std::string out = "stream,run,time,step";
  for (const Sheet::Column& column : sheet.columns) {
    out += ',' + csv_name(for_terminal ? streams::escaped(column.name) : column.name);
  }
  out += '\n';
  const auto has_ascii_name = [](const Stream* stream) { return std::ranges::all_of(stream->name, is_ascii); };
  const bool is_all_ascii = std::ranges::all_of(out, is_ascii) && std::ranges::all_of(sheet.streams, has_ascii_name);
  if (!is_all_ascii && !for_terminal) out.insert(0, kByteOrderMark);

  for (const Stream* stream : sheet.streams) {
    const std::string start = csv_name(stream->name) + ',' + std::to_string(stream->run) + ',';
    std::vector<ColumnReader> columns;
    columns.reserve(sheet.columns.size());
    for (const Sheet::Column& column : sheet.columns) columns.emplace_back(*stream, column.metric);
    for (std::size_t row = 0; row < stream->rows.size(); ++row) {
      out += start;
      append_time(stream->rows[row].time, out);
      out += ',';
      append_number(stream->rows[row].step, out);
      for (ColumnReader& column : columns) {
        out += ',';
        column.append(row, out);
      }
      out += '\n';
      if (out.size() < kPieceBytes) continue;
      write(out);
      out.clear();
    }
  }
  write(out);
}

}  // namespace perdix::metrics
