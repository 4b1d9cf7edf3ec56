// What the scripts in completions/ run. The first line is 0, or the number of words at the line's end that are another
// program's command line. Each further line is an offer: for bash as it is to be inserted, for zsh with a tab and help.
#include "cli/commands.hpp"
#include "cli/completion/offers.hpp"
#include "output/output.hpp"
#include "shell/bash_line.hpp"

namespace perdix::cli {

int complete(Flags& flags) {
  bool for_bash = false;
  std::vector<std::string> words;
  flags.toggle("--bash", for_bash, "WORDS are the line up to the cursor, and the part of it to replace");
  flags.rest("WORDS", words, "The arguments up to the cursor").required();
  flags.parse();

  std::optional<shell::BashLine> line;
  if (for_bash) {
    line.emplace(words.front(), words.back());
    words.assign(line->words.begin() + 1, line->words.end());
  }
  const Offers offers = offers_for(words);
  std::string text = std::to_string(offers.command_words.value_or(0)) + '\n';
  for (const Offers::Offer& offer : offers.words) {
    text += (line ? line->replacement(offer.word) : offer.word + '\t' + offer.help) + '\n';
  }
  output::print(text);
  return 0;
}

}  // namespace perdix::cli
