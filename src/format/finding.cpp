#include "format/finding.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <span>
#include <string>

#include "os/bytes.hpp"

namespace perdix::format {
namespace {

struct ParsedFinding {
  Finding figures;
  std::string_view place;
  std::string_view form;

  std::span<const double> before() const { return std::span(figures.before).first(figures.steps_before); }
  std::string headline() const {
    constexpr std::array kWords{"first non-finite value in ", "still not finite, now from ",
                                "overflow, which is usual with float16 loss scaling, in "};
    const char* const words = kWords.at(static_cast<std::size_t>(figures.turn));
    return "step " + std::to_string(figures.step) + ": " + words + std::string(place);
  }
};

std::optional<ParsedFinding> parse_finding(std::string_view record) {
  const std::size_t end = record.find('\0', sizeof(Finding));
  if (end == std::string_view::npos) return std::nullopt;
  const auto figures = os::load<Finding>(record);
  if (figures.steps_before > Finding::kStepsBefore || figures.turn > Finding::Turn::excused) return std::nullopt;
  return ParsedFinding{figures, record.substr(sizeof figures, end - sizeof figures), record.substr(end + 1)};
}

std::string three_digits(double value) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, 3).ptr};
}

std::string counts_text(std::uint64_t nans, std::uint64_t infinities) {
  return std::to_string(nans) + " NaN, " + std::to_string(infinities) + " Inf";
}

}  // namespace

void append_finding(std::string_view record, TextBuffer& out) {
  const std::optional<ParsedFinding> parsed = parse_finding(record);
  if (!parsed) return out.append("perdix: a record of a watch cannot be read\n");
  const Finding& figures = parsed->figures;
  std::string text = parsed->headline() + "\n" + std::string(parsed->form) + ": " +
                     counts_text(figures.nans, figures.infinities) +
                     (std::isnan(figures.largest) ? ", nothing finite" : ", max |x| " + three_digits(figures.largest));
  const char* joint = std::isnan(figures.largest) ? " (max |x| in the steps before: " : " (the steps before: ";
  for (const double earlier : parsed->before()) {
    text += joint + three_digits(earlier);
    joint = ", ";
  }
  if (figures.steps_before != 0) text += ")";
  if (figures.input_nans != 0 || figures.input_infinities != 0) {
    text += "\nits input had " + counts_text(figures.input_nans, figures.input_infinities) +
            " already, so look at the code before it";
  }
  out.append(text + "\n");
}

std::vector<Value> values_of_finding(std::string_view record) {
  const std::optional<ParsedFinding> parsed = parse_finding(record);
  if (!parsed) return {};
  const Finding& figures = parsed->figures;
  return {figures.step, figures.nans, figures.infinities, figures.largest,
          std::vector<Value>(parsed->before().begin(), parsed->before().end())};
}

std::optional<Alarm> alarm_of_finding(std::string_view record) {
  const std::optional<ParsedFinding> parsed = parse_finding(record);
  return parsed ? std::optional(Alarm{parsed->headline(), parsed->figures.step}) : std::nullopt;
}

}  // namespace perdix::format
