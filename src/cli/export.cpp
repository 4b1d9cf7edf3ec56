#include "cli/shared_flags.hpp"
#include "metrics/csv.hpp"
#include "output/output.hpp"
#include "output/tty.hpp"
#include "reader/table_reader.hpp"

namespace perdix::cli {

int export_metrics(Flags& flags) {
  Patterns patterns;
  Patterns hosts;
  std::vector<std::string> chosen;
  add_patterns(flags, patterns).required();
  flags.option("-m,--metric", "NAME", chosen, "Only this metric, and the rows that have it; can be repeated");
  add_hosts(flags, hosts);
  flags.parse();

  reader::TableReader source({.patterns = patterns}, locate(hosts, patterns), chosen);
  source.read_all();
  for (const std::string& message : source.table().gap_messages()) output::complain(message);
  source.table().require_metrics();
  metrics::write_csv(metrics::Sheet(source.table()), output::screen_size().has_value(), output::print);
  return 0;
}

}  // namespace perdix::cli
