#include "format/statistics.hpp"

#include <perdix/perdix.h>

#include <bit>
#include <cmath>

#include "format/python_field.hpp"
#include "os/bytes.hpp"

namespace perdix::format {

void append_statistics(const Spec& spec, std::string_view numbers, TextBuffer& out) {
  static const Spec kWhole = Spec::parse(".0f", ElementType::Kind::real);
  static const Spec kBrief = Spec::parse(".4g", ElementType::Kind::real);
  const auto put = [&out](std::string_view before, double number, const Spec& how, std::string_view after = {}) {
    out.append(before);
    print_element(how, {PERDIX_TYPE_FLOAT, 64}, os::bytes_of(std::bit_cast<std::uint64_t>(number)), out);
    out.append(after);
  };
  const Spec& usual = spec.empty ? kBrief : spec;
  // The ends of a range of indexes are of no use when rounded.
  const auto for_end = [&](double end) -> const Spec& {
    return spec.empty && end == std::trunc(end) && std::abs(end) < 1e10 ? kWhole : usual;
  };

  const auto figures = os::load<Statistics>(numbers);
  if (figures.rows != Statistics::kAllRows) put(", ", figures.rows, kWhole, figures.rows == 1 ? " row" : " rows");
  if (figures.elements == 0) return out.append(": empty");
  if (std::isnan(figures.lowest)) {
    out.append(": nothing finite");
  } else {
    put(": min ", figures.lowest, for_end(figures.lowest));
    put(", max ", figures.highest, for_end(figures.highest));
    put(", mean ", figures.mean, usual);
    put(", std ", figures.deviation, usual);
  }
  put(", ", figures.nans, kWhole, " NaN");
  put(", ", figures.infinities, kWhole, " Inf");
}

}  // namespace perdix::format
