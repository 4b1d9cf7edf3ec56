#include "tokens/json.hpp"

#include <perdix/error.hpp>

#include <utility>

#include "utf8/utf8.hpp"

namespace perdix::tokens {
namespace {

constexpr std::size_t kMaxDepth = 64;
constexpr std::size_t kMaxSteps = 32;

// nlohmann's own way to leave a part out takes quadratic time over a list of objects, such as the added tokens.
class TreeBuilder final : public Json::json_sax_t {
 public:
  explicit TreeBuilder(Json& root) : root_(root) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return add(nullptr); }
  bool start_object(std::size_t /*size*/) override { return open(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) override { return open(Json::value_t::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    // Between its id and its quotation of the input, which may be of any length.
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1);
    reason = reason.substr(0, reason.find("; last read")).substr(0, 200);
    throw Error("the vocabulary is not valid JSON: " + std::string(reason));
  }

 private:
  bool is_skipping() const { return !open_.empty() && open_.back() == nullptr; }

  Json* place(Json value) {
    if (open_.empty()) return &(root_ = std::move(value));
    Json& parent = *open_.back();
    return parent.is_array() ? &parent.emplace_back(std::move(value)) : &(parent[key_] = std::move(value));
  }

  template <class Value>
  bool add(const Value& value) {
    if (!is_skipping()) place(Json(value));
    return true;
  }

  bool open(Json::value_t type) {
    if (open_.size() == kMaxDepth) throw Error("the vocabulary's JSON is nested more than 64 deep");
    const bool skips = is_skipping() || (open_.size() == 2 && open_.back()->is_object() && key_ == "merges");
    open_.push_back(skips ? nullptr : place(Json(type)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Json& root_;
  std::vector<Json*> open_;  // Null for what is being left out.
  std::string key_;
};

[[noreturn]] void lacks(std::string_view owner, const char* name, const char* type) {
  throw Error(std::string(owner) + " needs '" + name + "' to be " + type);
}

}  // namespace

Json parse_tokenizer(std::string_view contents) {
  Json root;
  TreeBuilder builder(root);
  Json::sax_parse(contents.data(), contents.data() + contents.size(), &builder);
  return root;
}

const Json& member(const Json& object, const char* name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

const std::string& string_member(const Json& object, const char* name, std::string_view owner) {
  const Json& value = member(object, name);
  if (!value.is_string()) lacks(owner, name, "a string");
  return value.get_ref<const std::string&>();
}

std::uint64_t count_member(const Json& object, const char* name, std::string_view owner) {
  const Json& value = member(object, name);
  if (!value.is_number_unsigned()) lacks(owner, name, "a whole number, 0 or more");
  return value.get<std::uint64_t>();
}

bool flag_member(const Json& object, const char* name, std::string_view owner, bool otherwise) {
  const Json& value = member(object, name);
  if (value.is_null()) return otherwise;
  if (!value.is_boolean()) lacks(owner, name, "true or false");
  return value.get<bool>();
}

std::vector<const Json*> steps_of(const Json& part, const char* list, std::string_view owner) {
  std::vector<const Json*> steps;
  if (part.is_null()) return steps;
  for (std::vector<const Json*> waiting{&part}; !waiting.empty();) {
    const Json& next = *waiting.back();
    waiting.pop_back();
    if (string_member(next, "type", owner) == "Sequence") {
      const Json& members = member(next, list);
      if (!members.is_array()) lacks(owner, list, "a list");
      for (std::size_t i = members.size(); i > 0; --i) waiting.push_back(&members[i - 1]);
    } else {
      if (steps.size() == kMaxSteps) throw Error(std::string(owner) + " has more than 32 steps");
      steps.push_back(&next);
    }
  }
  return steps;
}

std::string cited(std::string_view text) {
  std::string shown = "'";
  for (int count = 0; !text.empty() && count < 40; ++count) {
    const char32_t character = text::take_character(text);
    text::append_utf8(text::is_control(character) ? U'?' : character, shown);
  }
  return shown + (text.empty() ? "'" : "...'");
}

}  // namespace perdix::tokens
