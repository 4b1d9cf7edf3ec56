#include <perdix/error.hpp>

#include <map>
#include <optional>
#include <set>

#include "tokens/formats.hpp"
#include "tokens/json.hpp"
#include "tokens/normalizer.hpp"
#include "tokens/recipe.hpp"
#include "tokens/table_builder.hpp"

namespace perdix::tokens {
namespace {

struct Listed {
  std::uint64_t id;
  std::string_view token;
};

// Unigram lists its tokens in order, each with a score. The other models map tokens to ids.
std::vector<Listed> tokens_of_model(const Json& model) {
  const Json& vocab = member(model, "vocab");
  std::vector<Listed> tokens;
  if (vocab.is_object()) {
    for (const auto& [token, id] : vocab.get_ref<const Json::object_t&>()) {
      if (!id.is_number_unsigned()) throw Error("the id of the token " + cited(token) + " is not a whole number");
      tokens.push_back({id.get<std::uint64_t>(), token});
    }
  } else if (vocab.is_array()) {
    for (const Json& pair : vocab) {
      if (!pair.is_array() || pair.size() != 2 || !pair[0].is_string()) {
        throw Error("entry " + std::to_string(tokens.size()) + " of the model's 'vocab' is not a token and a score");
      }
      tokens.push_back({tokens.size(), pair[0].get_ref<const std::string&>()});
    }
  } else {
    throw Error("the tokenizer's 'model' has no 'vocab'");
  }
  return tokens;
}

struct Added {
  std::map<std::uint64_t, std::string> tokens;
  std::set<std::string_view> special;
};

// The library pays no heed to the ids in this list. A token has the id that the model gives it, or else the next.
Added added_tokens_of(const Json& root, const std::vector<Listed>& model) {
  const Json& list = member(root, "added_tokens");
  if (!list.is_null() && !list.is_array()) throw Error("the tokenizer's 'added_tokens' is not a list");

  constexpr std::uint64_t kNoId = UINT64_MAX;
  std::map<std::string_view, std::uint64_t> ids;
  for (const Json& entry : list) ids.emplace(string_member(entry, "content", "an added token"), kNoId);
  for (const Listed& listed : model) {
    if (const auto found = ids.find(listed.token); found != ids.end()) found->second = listed.id;
  }

  Added added;
  std::optional<Normalizer> normalizer;  // Most vocabularies never need theirs.
  std::uint64_t next = model.size();
  for (const Json& entry : list) {
    const std::string& content = string_member(entry, "content", "an added token");
    if (content.empty()) continue;
    if (flag_member(entry, "special", "an added token", false)) added.special.insert(content);
    std::uint64_t& id = ids[content];
    if (id == kNoId) id = next++;
    const bool is_normalized = flag_member(entry, "normalized", "an added token", false);
    if (is_normalized && !normalizer) normalizer.emplace(member(root, "normalizer"));
    added.tokens[id] = is_normalized ? normalizer->apply(content) : content;
  }
  return added;
}

}  // namespace

std::string compile_tokenizer_json(std::string_view contents) {
  const Json root = parse_tokenizer(contents);
  if (!member(root, "model").is_object()) {
    const bool is_config = root.contains("tokenizer_class") || root.contains("added_tokens_decoder");
    throw Error(std::string(is_config ? "this is a tokenizer_config.json" : "this JSON has no tokenizer's 'model'") +
                ": give the model's tokenizer.json");
  }
  const Recipe recipe(member(root, "decoder"));
  const std::vector<Listed> model = tokens_of_model(member(root, "model"));
  const Added added = added_tokens_of(root, model);

  TableBuilder table;
  const auto set = [&](std::uint64_t id, std::string_view token) {
    const bool is_special = added.special.contains(token);
    const Recipe::Form later = recipe.form_of(std::string(token), false);
    const Recipe::Form first = recipe.form_of(std::string(token), true);
    table.set(id, {later.kind, is_special, later.bytes}, {first.kind, is_special, first.bytes});
  };
  for (const auto& [id, token] : model) {
    // The library takes either, by chance.
    if (table.has(id) && !added.tokens.contains(id)) throw Error("two tokens have the id " + std::to_string(id));
    set(id, token);
  }
  for (const auto& [id, token] : added.tokens) set(id, token);
  return table.build(recipe.joining());
}

}  // namespace perdix::tokens
