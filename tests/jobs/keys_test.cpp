#include "terminal/keys.hpp"

#include <gmock/gmock.h>

#include <random>

namespace perdix::terminal {
namespace {

using testing::ElementsAre;

text::Modes modes_after(const text::ControlSequence& sequence) {
  text::Modes modes;
  modes.apply(sequence);
  return modes;
}

std::string sent(std::string_view name, const text::Modes& modes = {}) {
  return encode_key(parse_key(name).value(), modes);
}

/// The keys' names, fed a byte at a time. What is no key is `?`, and what is pasted is in brackets.
std::vector<std::string> read(std::string_view bytes) {
  std::vector<std::string> names;
  const KeyReader::Sink sink = [&names](const KeyReader::Typed& typed) {
    names.push_back(!typed.key ? "?" : (typed.pasted ? "[" + key_name(*typed.key) + "]" : key_name(*typed.key)));
  };
  KeyReader reader;
  for (const char& byte : bytes) reader.feed({&byte, 1}, sink);
  reader.give_up(sink);
  return names;
}

TEST(Keys, AreSentAsXtermSendsThem) {
  for (const auto& [name, bytes] : std::vector<std::pair<const char*, std::string>>{{"Enter", "\r"},
                                                                                    {"escape", "\x1b"},
                                                                                    {"C-c", "\x03"},
                                                                                    {"^C", "\x03"},
                                                                                    {"C-Space", {'\0'}},
                                                                                    {"M-x", "\x1bx"},
                                                                                    {"BSpace", "\x7f"},
                                                                                    {"BTab", "\x1b[Z"},
                                                                                    {"Up", "\x1b[A"},
                                                                                    {"C-S-Left", "\x1b[1;6D"},
                                                                                    {"NPage", "\x1b[6~"},
                                                                                    {"F1", "\x1bOP"},
                                                                                    {"F12", "\x1b[24~"},
                                                                                    {"-", "-"},
                                                                                    {"^", "^"},
                                                                                    {"C--", "-"},
                                                                                    {"狐", "狐"}}) {
    EXPECT_EQ(sent(name), bytes) << name;
  }
  EXPECT_EQ(sent("Up", modes_after({'?', "1", "", 'h'})), "\x1bOA");
  EXPECT_EQ(sent("S-Enter", modes_after({'>', "1", "", 'u'})), "\x1b[13;2u");
  EXPECT_EQ(sent("C-c", modes_after({'>', "4;2", "", 'm'})), "\x1b[27;5;99~");
  for (const char* name : {"", "ab", "C-", "F13", "\xff"}) EXPECT_FALSE(parse_key(name)) << name;
}

TEST(Keys, TheDetachKeyIsOneKeyInAllItsForms) {
  for (const char* form : {"\x1c", "\x1b[92;5u", "\x1b[92;5:1u", "\x1b[92;133u", "\x1b[92:124;5u", "\x1b[27;5;92~"}) {
    EXPECT_THAT(read(form), ElementsAre("Ctrl-\\")) << form + 1;
  }
  EXPECT_THAT(read("\x1b[92;5:3u\x1b[92;7u\x1b\x1c"), ElementsAre("?", "Ctrl-Alt-\\", "Escape", "Ctrl-\\"));
}

TEST(Keys, PastesAndMouseReportsAreNoCommands) {
  EXPECT_THAT(read("\x1b[200~q\x1c\x1b[201~q\x1b[<0;3;4M\x1b"),
              ElementsAre("?", "[q]", "[Ctrl-\\]", "?", "q", "?", "Escape"));
}

TEST(Keys, ANumberThatIsNoCharacterIsNoKey) {
  EXPECT_THAT(read("\x1b[55296u\x1b[27;1;57343~\x1b[233u"), ElementsAre("?", "?", "é"));
}

TEST(Keys, AnyBytesComeOutAsTheyWentIn) {
  std::mt19937 random(4);
  constexpr std::string_view kAlphabet = "\x1b\x1b[[O;:0129~uA\xe7\x8b\x90\xff\r\x1c";
  for (int round = 0; round < 500; ++round) {
    std::string in;
    std::string out;
    const KeyReader::Sink sink = [&out](const KeyReader::Typed& typed) { out += typed.bytes; };
    KeyReader reader;
    for (int feed = 0; feed < 10; ++feed) {
      std::string piece;
      while (random() % 5 != 0) piece += kAlphabet[random() % kAlphabet.size()];
      reader.feed(piece, sink);
      in += piece;
    }
    reader.give_up(sink);
    ASSERT_EQ(out, in);
  }
}

}  // namespace
}  // namespace perdix::terminal
