#include "modules/rewrite.hpp"

#include <algorithm>

#include "modules/fatbin.hpp"
#include "modules/graft.hpp"

namespace perdix::modules {
namespace {

using Kind = FatbinEntry::Kind;

// The driver takes some seconds to compile this much, where the module's own cubin would have loaded at once.
constexpr std::size_t kMaxPtxInPlaceOfCubin = std::size_t{1} << 20;

/// Those of the latest architecture that suits the card. There are two with sm_90 and sm_90a.
std::vector<const FatbinEntry*> best_entries(const std::vector<FatbinEntry>& entries, Kind kind, unsigned card) {
  std::vector<const FatbinEntry*> best;
  for (const FatbinEntry& entry : entries) {
    if (entry.header.kind != kind || !entry.suits(card)) continue;
    if (!best.empty() && best.front()->header.architecture < entry.header.architecture) best.clear();
    if (best.empty() || best.front()->header.architecture == entry.header.architecture) best.push_back(&entry);
  }
  return best;
}

/// PTX for a cubin's own architecture comes from the same source, with the same `__CUDA_ARCH__`.
const FatbinEntry* ptx_in_place_of(const FatbinEntry& cubin, const std::vector<FatbinEntry>& entries, unsigned card) {
  for (const FatbinEntry* ptx : best_entries(entries, Kind::ptx, card)) {
    const FatbinEntry::Header& header = ptx->header;
    if (header.architecture == cubin.header.architecture && ptx->variant() == cubin.variant() &&
        std::max(header.plain_bytes, header.payload_bytes) <= kMaxPtxInPlaceOfCubin) {
      return ptx;
    }
  }
  return nullptr;
}

bool names_the_driver(std::string_view bytes) {
  return std::ranges::any_of(kRedirections, [&](const Redirection& each) {
    return position_in(bytes, each.driver) != std::string_view::npos;
  });
}

class Rewriter {
 public:
  Rewriter(const Image& image, const Target& target, std::string_view stand_ins)
      : image_(image), target_(target), stand_ins_(stand_ins) {}

  Rewrite run() {
    try {
      const ImageKind kind = kind_of(image_.bytes);
      std::optional<std::string> changed = kind == ImageKind::fatbin  ? change_fatbin()
                                           : kind == ImageKind::cubin ? change_cubin(image_.bytes)
                                                                      : change_ptx(image_.bytes);
      if (changed) result_.image = std::move(*changed);
      if (changed) result_.outcome = Rewrite::Outcome::rewritten;
    } catch (const Unsupported& error) {
      result_.outcome = Rewrite::Outcome::left_alone;
      result_.reason = error.what();
    }
    return std::move(result_);
  }

 private:
  std::optional<FatbinEntry> find_stand_ins(Kind kind, unsigned architecture) const {
    for (const FatbinEntry& entry : parse_fatbin(stand_ins_)) {
      if (entry.header.kind == kind && (kind == Kind::ptx || entry.header.architecture == architecture)) return entry;
    }
    return std::nullopt;
  }

  bool note_imports(bool prints, bool asserts) {
    result_.prints = result_.prints || prints;
    result_.asserts = result_.asserts || asserts;
    return prints || asserts;
  }

  // These give nothing if there is nothing to change.

  std::optional<std::string> change_cubin(std::string_view code) {
    Cubin cubin(code);
    for (std::uint32_t symbol = 1; symbol < cubin.symbol_count() && result_.kernel.empty(); ++symbol) {
      if (cubin.is_kernel(symbol)) result_.kernel = cubin.symbol_name(symbol);
    }
    const bool prints = cubin.find_import(kPrintf.driver).has_value();
    const bool asserts = cubin.find_import(kAssert.driver).has_value();
    if (!(prints || asserts) || cubin.find_symbol(kStateName)) return std::nullopt;
    note_imports(prints, asserts);

    const std::optional<FatbinEntry> stand_ins = find_stand_ins(Kind::cubin, cubin.architecture());
    if (!stand_ins) {
      throw Unsupported("perdix cannot change machine code for sm_" + std::to_string(cubin.architecture()) +
                        ", and no PTX can take its place");
    }
    std::string storage;
    Grafted grafted = graft(cubin, Cubin(stand_ins->code(storage)));
    if (grafted.added_stack.empty()) return std::nullopt;
    result_.kernel = grafted.added_stack.begin()->first;
    result_.may_recurse = result_.may_recurse || grafted.may_recurse;
    result_.added_stack.merge(grafted.added_stack);
    return cubin.serialize();
  }

  std::optional<std::string> change_ptx(std::string_view code) {
    // Most PTX is silent, and need not be read.
    if (code.find(".version") != std::string_view::npos && !names_the_driver(code)) return {};
    const Ptx ptx(code);
    const std::string kernel = ptx.calling_kernel();
    if (kernel.empty() || ptx.has_word(kStateName)) return std::nullopt;
    if (!note_imports(ptx.imports(kPrintf.driver), ptx.imports(kAssert.driver))) return std::nullopt;
    result_.kernel = kernel;
    if (image_.needs_linking) throw Unsupported("it was compiled with -rdc, and has no cubin that perdix can change");
    if (!result_.prints && code.size() > kMaxPtxInPlaceOfCubin) {
      throw Unsupported("its PTX would take long to compile a second time");
    }
    result_.may_recurse = result_.may_recurse || ptx.has_calling_functions();
    std::string storage;
    return ptx.with(Ptx(find_stand_ins(Kind::ptx, 0).value().code(storage)), target_.registers_of);
  }

  std::optional<std::string> change_entry(const FatbinEntry& entry) {
    if (const std::optional<std::string> names = entry.names(); names && !names_the_driver(*names)) return std::nullopt;
    std::string storage;
    const std::string_view code = entry.code(storage);
    return entry.header.kind == Kind::cubin ? change_cubin(code) : change_ptx(code);
  }

  /// Adds what the driver would choose for the card, changed. Each entry is added once.
  void choose_for(unsigned card, const std::vector<FatbinEntry>& entries) {
    std::vector<const FatbinEntry*> best;
    if (!target_.forces_ptx) best = best_entries(entries, Kind::cubin, card);
    if (best.empty()) best = best_entries(entries, Kind::ptx, card);
    if (best.empty() && std::ranges::any_of(entries, [&](const FatbinEntry& entry) { return entry.suits(card); })) {
      throw Unsupported("its code for sm_" + std::to_string(card) + " is neither a cubin nor PTX");
    }
    for (const FatbinEntry* entry : best) {
      if (chosen_.contains(entry)) continue;
      try {
        chosen_[entry] = change_entry(*entry);
      } catch (const Unsupported&) {
        const FatbinEntry* ptx = entry->header.kind == Kind::cubin ? ptx_in_place_of(*entry, entries, card) : nullptr;
        if (ptx == nullptr || !result_.prints) throw;
        if (!chosen_.contains(ptx)) chosen_[ptx] = change_entry(*ptx);
        if (!chosen_[ptx]) throw;
      }
    }
  }

  std::optional<std::string> change_fatbin() {
    const std::vector<FatbinEntry> entries = parse_fatbin(image_.bytes);
    for (const unsigned card : target_.cards) choose_for(card, entries);
    if (std::ranges::none_of(chosen_, [](const auto& each) { return each.second.has_value(); })) return std::nullopt;
    std::string fatbin;
    std::string storage;
    for (auto& [entry, changed] : chosen_) {
      append_entry(fatbin, *entry, changed ? std::move(*changed) : std::string(entry->code(storage)));
    }
    return fatbin;
  }

  const Image& image_;
  const Target& target_;
  std::string_view stand_ins_;
  std::map<const FatbinEntry*, std::optional<std::string>> chosen_;
  Rewrite result_;
};

}  // namespace

Rewrite rewrite(const Image& image, const Target& target, std::string_view stand_ins) {
  return Rewriter(image, target, stand_ins).run();
}

}  // namespace perdix::modules
