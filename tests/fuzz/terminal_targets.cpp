// What a job can write to its terminal, and what a terminal can send back.
#include "fuzz/target.hpp"
#include "job/passthrough.hpp"
#include "job/scanner.hpp"
#include "ring/control.hpp"
#include "terminal/keys.hpp"
#include "terminal/screen_exercise.hpp"
#include "text/samples.hpp"

namespace perdix::fuzz {
namespace {

constexpr terminal::Size kFirstSize{10, 4};

/// That may lie outside a screen that has shrunk, and a new terminal then brings it inside.
std::string without_saved_cursor(std::string setting) {
  const std::size_t end = setting.find("\0337");
  const std::size_t start = setting.rfind("\x1b[", end);
  return setting.erase(start, end - start);
}

/// All that a scanner says on the way.
std::string scanned(const std::vector<Step>& steps, bool in_pieces) {
  job::Scanner scanner(kFirstSize);
  std::string said;
  for (const Step& step : steps) {
    for (const std::string_view piece : in_pieces ? pieces_of(step.text) : std::vector<std::string_view>{step.text}) {
      scanner.feed(piece);
    }
    if (step.then == Step::Then::resize) scanner.resize({step.columns, step.rows});
    if (step.then == Step::Then::interrupt) scanner.note_send();
    scanner.answers().ask_for_colours();
    scanner.answers().supply({});
    const std::string answers = scanner.answers().take();
    const streams::Checkpoint checkpoint = scanner.take_checkpoint();
    said += answers + ring::encode(checkpoint);
    require(checkpoint.origin <= checkpoint.at, "a replay starts no later than its checkpoint");
    require(checkpoint.modes.size() + checkpoint.call.size() < 1024, "a checkpoint is small");
    if (in_pieces) continue;

    job::Scanner echoed(scanner.size());
    echoed.feed(answers);
    require(!echoed.answers().waits_for_colours(), "an answer that is echoed asks for no colour");
    require_equal(echoed.answers().take(), "", "an answer that is echoed asks nothing");
    job::Scanner fresh(scanner.size());
    fresh.feed(checkpoint.modes);
    require_equal(without_saved_cursor(fresh.take_checkpoint().modes), without_saved_cursor(checkpoint.modes),
                  "a checkpoint brings a new terminal to its state");
  }
  return said;
}

void fuzz_scanner(std::string_view input) {
  const std::vector<Step> steps = steps_of(input);
  require_equal(scanned(steps, true), scanned(steps, false), "what a scanner says does not depend on cuts");
}

std::string relayed(const std::vector<Step>& steps, bool in_pieces) {
  job::Passthrough relay(kFirstSize);
  std::string out;
  for (const Step& step : steps) {
    for (const std::string_view piece : in_pieces ? pieces_of(step.text) : std::vector<std::string_view>{step.text}) {
      relay.feed(piece, out);
    }
    if (step.then == Step::Then::resize) relay.resize({step.columns, step.rows});
    if (step.then == Step::Then::interrupt) relay.leave(out);
  }
  relay.leave(out);
  return out;
}

void fuzz_relay(std::string_view input) {
  const std::vector<Step> steps = steps_of(input);
  const std::string out = relayed(steps, false);
  require_equal(relayed(steps, true), out, "what is relayed does not depend on cuts");
  require(test::decode(out).has_value(), "what is relayed is UTF-8");

  job::Scanner terminal(kFirstSize);
  terminal.feed(out);
  require(!terminal.answers().waits_for_colours(), "no query for a colour is relayed");
  require_equal(terminal.answers().take(), "", "no query is relayed");
  std::string left;
  terminal.modes().append_change({}, text::Modes::Scope::all, left);
  require_equal(left, "", "a relay leaves the terminal's modes as they were");
}

void fuzz_screen(std::string_view input) {
  terminal::Screen whole(kFirstSize);
  terminal::Screen cut(kFirstSize);
  for (const Step& step : steps_of(input)) {
    whole.feed(step.text);
    for (const std::string_view piece : pieces_of(step.text)) cut.feed(piece);
    for (terminal::Screen* screen : {&whole, &cut}) {
      if (step.then == Step::Then::resize) screen->resize({step.columns, step.rows});
      if (step.then == Step::Then::interrupt) screen->restart(screen->size(), step.text);
    }
    require_equal(test::fault_in(whole), "", "a screen is sound");
    require_equal(cut.text(), whole.text(), "a screen does not depend on cuts");
    require(cut.cursor() == whole.cursor(), "the cursor does not depend on cuts");
  }
  require(test::holds_only(whole.text(), U"\n", U""), "a screen holds plain text");
}

void fuzz_job_screen(std::string_view choices) {
  require_equal(test::ScreenExercise(choices).run(), "", "a job's screen is sound");
}

std::string keys_in(const std::vector<std::string_view>& pieces, std::string_view all) {
  std::string keys;
  std::string bytes;
  const terminal::KeyReader::Sink sink = [&](const terminal::KeyReader::Typed& typed) {
    bytes += typed.bytes;
    keys += (typed.key ? terminal::key_name(*typed.key) : "?") + (typed.pasted ? "+" : " ");
    require(!typed.key || !typed.key->is_text() || test::decode(terminal::key_name(*typed.key)),
            "a key that types text types a character");
  };
  terminal::KeyReader reader;
  std::size_t given = 0;
  for (const std::string_view piece : pieces) {
    reader.feed(piece, sink);
    given += piece.size();
    require(given - bytes.size() <= text::kMaxSequenceBytes + 2, "only so much is held back");
  }
  reader.give_up(sink);
  require(!reader.timeout(), "a reader that has given up waits for nothing");
  require_equal(bytes, all, "each byte is part of one key");
  return keys;
}

/// The input is both what a terminal sends and a key's name.
void fuzz_keys(std::string_view bytes) {
  require_equal(keys_in(pieces_of(bytes), bytes), keys_in({bytes}, bytes), "keys do not depend on cuts");

  const std::optional<terminal::Key> key = terminal::parse_key(bytes);
  if (!key) return;
  require(terminal::parse_key(terminal::key_name(*key)) == key, "a key's name is that key's");
  text::Modes modes;
  for (const char* parameters : {"4;0", "4;1", "4;2"}) {
    modes.apply({.marker = '>', .parameters = parameters, .command = 'm'});
    require(test::decode(terminal::encode_key(*key, modes)).has_value(), "a key is sent as UTF-8");
  }
}

Strings key_seeds() {
  return {"a\x1b[A\x1bOP\x1b[1;5C\x1b[3~\x1b\033b日\x1c",
          "\x1b[200~pasted\x1b[201~\x1b[99;5:1u\x1b[27;5;99~\x1b[<0;1;1M",
          "\x1b[55296u",
          "C-M-Enter",
          "S-F5",
          "^c",
          "alt-é"};
}

}  // namespace

Targets terminal_targets() {
  const Strings key_words{"\x1b[", "\x1bO", "\x1b[200~", "\x1b[201~", "\x1b[27;", ";5u",    ":3",   "57344", "55296",
                          "Ctrl-", "M-",    "S-",        "BTab",      "Space",    "BSpace", "PgUp", "F12"};
  return {{"scanner", fuzz_scanner, escape_seeds, escape_words(), 256, 500},
          {"relay", fuzz_relay, escape_seeds, escape_words(), 256, 700},
          {"screen", fuzz_screen, escape_seeds, escape_words(), 256, 500},
          {"job-screen", fuzz_job_screen, escape_seeds, {}, 256, 600},
          {"keys", fuzz_keys, key_seeds, key_words, 512, 3000}};
}

}  // namespace perdix::fuzz
