#pragma once

#include <optional>
#include <string>
#include <vector>

namespace perdix::cli {

struct Offers {
  struct Offer {
    std::string word;
    std::string help;
  };

  std::vector<Offer> words;
  /// If the cursor is in another program's command line, which the shell knows better: how many words that has so far.
  std::optional<std::size_t> command_words;
};

/// What could stand for the last of `perdix`'s arguments, which is its start. It starts no daemon.
Offers offers_for(const std::vector<std::string>& arguments);

}  // namespace perdix::cli
