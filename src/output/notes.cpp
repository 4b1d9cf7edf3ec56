#include "output/notes.hpp"

#include "client/listing.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"

namespace perdix::output {

void note_forgotten_streams(const streams::Patterns& patterns, const client::Location& location) {
  for (const client::Forgotten& each : client::find_forgotten(patterns, location)) complain(describe(each));
}

void note_leftovers(const std::string& title) {
  complain(streams::quoted(title) +
           " left processes behind, which are still recorded; 'perdix cat -f' shows their output, and 'perdix kill' "
           "ends them");
}

}  // namespace perdix::output
