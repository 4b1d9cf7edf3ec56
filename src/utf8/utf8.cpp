#include "utf8/utf8.hpp"

#include <cstddef>

#include "utf8/ascii.hpp"

namespace perdix::text {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

}  // namespace

// Follows table 3-7 of the Unicode standard, which rules out overlong forms, surrogates and values past U+10FFFF.
Character first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {Character::Status::whole, 1};
  if (lead < 0xC2 || lead > 0xF4) return {Character::Status::invalid, 1};
  const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (std::size_t i = 1; i < size; ++i) {
    if (i == bytes.size()) return {Character::Status::cut, i};
    const auto byte = static_cast<unsigned char>(bytes[i]);
    if (byte < low || byte > high) return {Character::Status::invalid, i};
    low = 0x80;
    high = 0xBF;
  }
  return {Character::Status::whole, size};
}

std::size_t valid_prefix(std::string_view bytes) {
  std::size_t size = ascii_prefix(bytes);
  while (size < bytes.size()) {
    const Character next = first_character(bytes.substr(size));
    if (next.status != Character::Status::whole) break;
    size += next.size;
    if (next.size == 1) size += ascii_prefix(bytes.substr(size));
  }
  return size;
}

void Utf8Repair::feed(std::string_view bytes, std::string& out) {
  while (!bytes.empty()) out += take(bytes);
}

void Utf8Repair::finish(std::string& out) {
  if (!held_.empty()) append_utf8(kReplacement, out);
  held_.clear();
}

std::string_view Utf8Repair::take(std::string_view& bytes) {
  if (held_.empty()) {
    const std::string_view valid = bytes.substr(0, valid_prefix(bytes));
    bytes.remove_prefix(valid.size());
    if (!valid.empty()) return valid;
  }
  return continue_held(bytes);
}

std::string_view Utf8Repair::continue_held(std::string_view& bytes) {
  repaired_.clear();
  while (!bytes.empty() && repaired_.empty()) {
    held_ += bytes.front();
    const Character character = first_character(held_);
    // The byte that breaks a character may itself start one, so it stays in the input.
    if (character.size == held_.size()) bytes.remove_prefix(1);
    held_.resize(character.size);
    if (character.status == Character::Status::whole) repaired_.swap(held_);
    if (character.status == Character::Status::invalid) finish(repaired_);
  }
  return repaired_;
}

char32_t take_character(std::string_view& utf8) {
  const Character first = first_character(utf8);
  if (first.status != Character::Status::whole) {
    utf8.remove_prefix(1);
    return kReplacement;
  }
  char32_t character = static_cast<unsigned char>(utf8[0]) & (0xFFU >> first.size);
  for (std::size_t i = 1; i < first.size; ++i) {
    character = (character << 6U) | (static_cast<unsigned char>(utf8[i]) & 0x3FU);
  }
  utf8.remove_prefix(first.size);
  return character;
}

void append_utf8(char32_t character, std::string& out) {
  constexpr unsigned kLeads[] = {0x00, 0xC0, 0xE0, 0xF0};
  unsigned following = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  out += static_cast<char>(kLeads[following] | (character >> (6 * following)));
  while (following-- > 0) out += static_cast<char>(0x80U | ((character >> (6 * following)) & 0x3FU));
}

}  // namespace perdix::text
