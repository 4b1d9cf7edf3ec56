// What becomes of each kind of module on each card. No code runs here: python/tests/capture does that on a GPU.
#include "modules/samples.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Le;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

struct Architecture {
  std::string name;  // As "90a".
  unsigned card;

  bool is_grafted() const { return std::set<unsigned>{75, 80, 86, 89, 90}.contains(card); }
  std::string read(const std::string& kind) const { return sample(name + "." + kind); }
  Rewrite rewrite(const std::string& kind) const { return rewritten_for(card, read(kind)); }
  std::string entry(const std::string& kind) const { return kind + " " + std::to_string(card); }
  std::string refusal() const { return "perdix cannot change machine code for sm_" + std::to_string(card) + ","; }
};

void for_each_architecture(const std::function<void(const Architecture&)>& check) {
  const std::vector<std::string> names = split_lines(sample("architectures"));
  ASSERT_THAT(names, testing::IsSupersetOf({"75", "80", "86", "87", "89", "90", "90a", "100", "120"}));
  for (const std::string& name : names) {
    SCOPED_TRACE("sm_" + name);
    check({name, static_cast<unsigned>(std::stoi(name))});
  }
}

void expect_own_parts_kept(const ElfFile& before, const ElfFile& after) {
  for (const auto& [name, part] : before.sections) {
    SCOPED_TRACE(name);
    const ElfFile::Part& kept = after.sections.at(name);
    if (part.header.sh_type == SHT_PROGBITS) {
      EXPECT_TRUE(name == ".nv.global.init" ? kept.bytes.starts_with(part.bytes) : kept.bytes == part.bytes);
      EXPECT_EQ(kept.header.sh_info, part.header.sh_info);
    }
    if (!part.bytes.empty()) {
      EXPECT_EQ(after.segment_flags(name), before.segment_flags(name));
    }
    std::vector<std::string> expected = before.relocations(name);
    std::ranges::replace(expected, std::string("vprintf"), "__perdix_vprintf");
    std::ranges::replace(expected, std::string("__assertfail"), "__perdix_assertfail");
    EXPECT_EQ(after.relocations(name), expected);
  }
  EXPECT_THAT(after.registers(), testing::IsSupersetOf(before.registers()));
  EXPECT_TRUE(std::ranges::mismatch(before.symbols, after.symbols).in1 == before.symbols.end());
}

/// `kernel` calls the stand-in, which has to be loadable, to find its state, and to have room on the stack.
void expect_stand_in(const ElfFile& before, const ElfFile& after, unsigned card, const std::string& kernel,
                     const std::string& stand_in) {
  const ElfFile source(entries_of(stand_ins()).at("cubin " + std::to_string(card)));
  const std::string code = ".text." + stand_in;
  EXPECT_TRUE(after.sections.at(code).bytes == source.sections.at(code).bytes);
  EXPECT_EQ(after.sections.at(code).header.sh_offset % source.sections.at(code).header.sh_addralign, 0U);
  EXPECT_EQ(after.segment_flags(code), before.segment_flags(".text." + kernel));
  EXPECT_NE(after.segment_flags(".nv.global.init") & PF_W, 0U);
  for (const std::string& name : {".rel" + code, ".rela" + code}) {
    if (!source.sections.contains(name)) continue;
    std::vector<std::string> expected = source.relocations(name);
    for (std::string& symbol : expected) {
      if (symbol.starts_with("__cuda")) symbol.insert(0, "__perdix");
    }
    EXPECT_EQ(after.relocations(name), expected);
  }
  EXPECT_GE(after.stacks().at(kernel), before.stacks().at(kernel) + source.frames().at(stand_in));
  EXPECT_EQ(after.stacks().at("quiet"), before.stacks().at("quiet"));
}

void expect_grafted(const std::string& original, unsigned card, bool prints) {
  const Rewrite rewrite = rewritten_for(card, original);
  ASSERT_EQ(verdict(rewrite), "rewritten");
  EXPECT_EQ(rewrite.prints, prints);
  EXPECT_TRUE(rewrite.asserts);
  EXPECT_THAT(rewrite.kernel, AnyOf("prints", "checks"));
  const ElfFile before(original);
  const ElfFile after(rewrite.image);
  expect_own_parts_kept(before, after);
  expect_stand_in(before, after, card, "checks", "__perdix_assertfail");
  if (prints) expect_stand_in(before, after, card, "prints", "__perdix_vprintf");
  EXPECT_EQ(after.sections.contains(".text.__perdix_vprintf"), prints);
}

ElfFile assembled(const std::string& ptx, const std::string& architecture) {
  const TemporaryFolder folder;
  const os::Path in = folder.path() / "in.ptx";
  const os::Path out = folder.path() / "out.cubin";
  os::replace_file(in, ptx);
  const Outcome outcome = Process({PERDIX_PTXAS, "-arch=sm_" + architecture, in, "-o", out}).finish();
  if (outcome.status != 0) throw Error(outcome.err);
  return ElfFile(os::read_file(out));
}

std::string with_replaced(std::string text, const std::string& old_part, const std::string& new_part) {
  return text.replace(text.find(old_part), old_part.size(), new_part);
}

TEST(Modules, ACubinKeepsItsCodeAndRegistersAndCallsTheStandInsOrIsLeftAlone) {
  for_each_architecture([](const Architecture& sm) {
    for (const std::string kind : {"prints.cubin", "linked.cubin", "asserts.cubin"}) {
      SCOPED_TRACE(kind);
      if (sm.is_grafted()) {
        expect_grafted(sm.read(kind), sm.card, kind != "asserts.cubin");
      } else {
        EXPECT_THAT(verdict(sm.rewrite(kind)), StartsWith(sm.refusal()));
        EXPECT_EQ(sm.rewrite(kind).prints, kind != "asserts.cubin");
      }
    }
  });
  expect_grafted(sample("debug.cubin"), 90, true);
}

TEST(Modules, OneThatNeitherPrintsNorAssertsIsSilent) {
  for_each_architecture([](const Architecture& sm) {
    for (const char* kind : {"silent.cubin", "silent.ptx", "silent.fatbin"}) {
      EXPECT_EQ(verdict(sm.rewrite(kind)), "silent") << kind;
    }
  });
  EXPECT_EQ(verdict(rewritten_for(90, sample("silent.ptx") + "// vprintf\n/* __assertfail */")), "silent");
}

TEST(Modules, AFatbinGivesItsCubinOrElseThePtxOfThatArchitectureHoweverItIsCompressed) {
  for_each_architecture([](const Architecture& sm) {
    EXPECT_THAT(sm.read("zstd.fatbin"), HasSubstr("\x28\xb5\x2f\xfd"));
    EXPECT_THAT(sm.read("lz4.fatbin"), Not(HasSubstr("\x28\xb5\x2f\xfd")));
    EXPECT_LT(sm.read("lz4.fatbin").size(), sm.read("prints.fatbin").size());
    for (const char* kind : {"prints.fatbin", "zstd.fatbin", "lz4.fatbin"}) {
      SCOPED_TRACE(kind);
      const Rewrite rewrite = sm.rewrite(kind);
      ASSERT_EQ(verdict(rewrite), "rewritten");
      const auto entries = entries_of(rewrite.image);
      ASSERT_EQ(entries.size(), 1U);
      EXPECT_EQ(entries.begin()->first, sm.entry(sm.is_grafted() ? "cubin" : "ptx"));
      const std::string& code = entries.begin()->second;
      EXPECT_TRUE(sm.is_grafted()
                      ? code.starts_with(sm.rewrite("prints.cubin").image)
                      : code.ends_with(entries_of(sm.rewrite("only-ptx.fatbin").image).at(sm.entry("ptx"))));
      EXPECT_EQ(modules::parse_fatbin(rewrite.image).at(0).variant() != 0, sm.name.ends_with('a'));
    }
  });
}

TEST(Modules, WithNoPtxOrOnlyAssertsMachineCodeThatCannotBeChangedIsLeftAlone) {
  for_each_architecture([](const Architecture& sm) {
    for (const char* kind : {"no-ptx.fatbin", "asserts.fatbin"}) {
      EXPECT_THAT(verdict(sm.rewrite(kind)), StartsWith(sm.is_grafted() ? "rewritten" : sm.refusal())) << kind;
    }
  });
}

TEST(Modules, ARewrittenOneIsNotRewrittenAgain) {
  for_each_architecture([](const Architecture& sm) {
    for (const char* kind : {"prints.cubin", "linked.cubin", "prints.ptx", "zstd.fatbin", "only-ptx.fatbin"}) {
      const Rewrite first = sm.rewrite(kind);
      if (!sm.is_grafted() && std::string_view(kind).ends_with("cubin")) continue;
      EXPECT_EQ(verdict(rewritten_for(sm.card, first.image)), "silent") << kind;
    }
  });
}

TEST(Modules, OfSeveralArchitecturesEachCardGetsWhatTheDriverWouldChoose) {
  const std::string fatbin = sample("several.fatbin");
  const auto chosen = [&](const modules::Target& target) {
    std::vector<std::string> names;
    for (const auto& [name, code] : entries_of(modules::rewrite({fatbin}, target, stand_ins()).image)) {
      EXPECT_NE(code.find("__perdix_vprintf"), std::string::npos) << name;
      names.push_back(name);
    }
    return names;
  };
  EXPECT_THAT(chosen(on_cards({75})), ElementsAre("cubin 75"));
  EXPECT_THAT(chosen(on_cards({80, 87, 89})), ElementsAre("cubin 80"));
  EXPECT_THAT(chosen(on_cards({120})), ElementsAre("ptx 90"));
  EXPECT_THAT(chosen(on_cards({86, 90, 100})), ElementsAre("cubin 80", "cubin 90", "ptx 90"));
  modules::Target forced = on_cards({90});
  forced.forces_ptx = true;
  EXPECT_THAT(chosen(forced), ElementsAre("ptx 90"));
  // The driver refuses these by itself.
  EXPECT_EQ(verdict(rewritten_for(70, fatbin)), "silent");
  EXPECT_EQ(verdict(rewritten_for(100, sample("90a.prints.fatbin"))), "silent");
}

TEST(Modules, OnlyTheNamesOfAPackedCubinAreNeeded) {
  for_each_architecture([](const Architecture& sm) {
    const std::string fatbin = sm.read("zstd.fatbin");
    const std::optional<std::string> names = modules::parse_fatbin(fatbin).at(0).names();
    const ElfFile cubin(sm.read("prints.cubin"));
    const ElfFile::Part& table = cubin.sections.at(".strtab");
    EXPECT_EQ(names.value_or("").size(), table.header.sh_offset + table.bytes.size());
    EXPECT_THAT(names.value_or(""), testing::EndsWith(table.bytes));
  });
}

TEST(Modules, ACubinsTablesNeedNotBeAligned) {
  std::string cubin = sample("90.prints.cubin");
  auto header = os::load<Elf64_Ehdr>(cubin);
  cubin.insert(header.e_shoff++, 1, '\0');
  ++header.e_phoff;
  std::memcpy(cubin.data(), &header, sizeof header);
  expect_grafted(cubin, 90, true);
}

TEST(Modules, KernelsThatCallFunctionsOfTheirOwnCouldRecurseAndEachSaysWhatStackItGained) {
  const Rewrite rewrite = rewritten_for(90, sample("90.prints.cubin"));
  EXPECT_TRUE(rewrite.may_recurse);
  EXPECT_TRUE(rewritten_for(90, sample("prints.ptx")).may_recurse);
  for (const char* name : {"90.asserts.cubin", "asserts.ptx", "90.linked.cubin"}) {
    EXPECT_FALSE(rewritten_for(90, sample(name)).may_recurse) << name;
  }
  ElfFile::BySymbol gained = ElfFile(rewrite.image).stacks();
  for (const auto& [kernel, bytes] : ElfFile(sample("90.prints.cubin")).stacks()) gained.at(kernel) -= bytes;
  gained.erase("quiet");
  EXPECT_EQ(rewrite.added_stack, gained);
}

TEST(Modules, PartsThatHaveYetToBeLinkedAreLeftAlone) {
  EXPECT_EQ(verdict(rewritten_for(90, sample("90.part.cubin"))), "its cubin has not been linked");
  const std::string fatbin = sample("100.prints.fatbin");
  EXPECT_THAT(verdict(modules::rewrite({fatbin, true}, on_cards({100}), stand_ins())), HasSubstr("-rdc"));
}

class ModulesAsPtx : public testing::TestWithParam<std::string> {};

TEST_P(ModulesAsPtx, AssembleAndGainNoRegister) {
  const std::string& sm = GetParam();
  const ElfFile::BySymbol before = ElfFile(sample(sm + ".prints.cubin")).registers();
  modules::Target target = on_cards({static_cast<unsigned>(std::stoi(sm))});
  target.registers_of = [&](const std::string& kernel) { return before.at(kernel); };
  const Rewrite rewrite = modules::rewrite({sample(sm + ".prints.ptx")}, target, stand_ins());
  ASSERT_EQ(verdict(rewrite), "rewritten");
  const ElfFile after = assembled(rewrite.image, sm);
  for (const char* kernel : {"prints", "checks", "quiet"}) {
    EXPECT_LE(after.registers().at(kernel), before.at(kernel)) << kernel;
  }
  for (const char* name : {"__perdix_state", "__perdix_vprintf", "__perdix_assertfail"}) {
    EXPECT_THAT(after.symbols, Contains(testing::EndsWith(name)));
  }
}

// One of each generation, since ptxas is slow on the stand-ins.
INSTANTIATE_TEST_SUITE_P(, ModulesAsPtx, testing::Values("75", "90a", "100", "120"),
                         [](const auto& each) { return "sm_" + each.param; });

// A driver compiles no PTX that is newer than itself, so the stand-ins must need no more than the module does.
TEST(Modules, PtxKeepsItsVersionWhichCanBeOlderThanTheToolkits) {
  std::string ptx = sample("prints.ptx");
  const std::size_t version = ptx.find(".version");
  ptx.replace(version, ptx.find('\n', version) - version, ".version 7.0");
  const std::string changed = rewritten_for(75, ptx).image;
  EXPECT_EQ(changed.rfind(".version"), changed.find(".version 7.0"));
  EXPECT_THAT(assembled(changed, "75").symbols, Contains(testing::EndsWith("__perdix_vprintf")));
}

TEST(Modules, PtxGetsOneLimitOnRegistersForEachKernelThatCalls) {
  const std::string ptx = with_replaced(sample("prints.ptx"), "prints_param_0\n)", "prints_param_0\n) .maxnreg 200");
  const std::string changed = rewritten_for(90, ptx).image;
  std::vector<std::string> limits;
  std::ranges::copy_if(split_lines(changed), std::back_inserter(limits),
                       [](const std::string& line) { return line.find(".maxnreg") != std::string::npos; });
  EXPECT_THAT(limits, ElementsAre(".maxnreg 32", ".maxnreg 32"));
}

TEST(Modules, PtxThatWasSavedOnWindowsIsRewrittenToo) {
  std::string ptx;
  for (const std::string& line : split_lines(sample("prints.ptx"))) ptx += line + "\r\n";
  const Rewrite rewrite = rewritten_for(90, ptx);
  ASSERT_EQ(verdict(rewrite), "rewritten");
  EXPECT_THAT(assembled(rewrite.image, "90").symbols, Contains(testing::EndsWith("__perdix_vprintf")));
}

TEST(Modules, PtxThatTheStandInsCouldBreakIsLeftAlone) {
  const auto verdict_with = [](const std::string& old_part, const std::string& new_part) {
    return verdict(rewritten_for(90, with_replaced(sample("prints.ptx"), old_part, new_part)));
  };
  EXPECT_EQ(verdict_with("sm_75", "sm_61"), "its PTX is for cards before sm_70");
  EXPECT_EQ(verdict_with(".address_size 64", ".address_size 32"), "its PTX does not have 64-bit addresses");
  EXPECT_EQ(verdict_with("ret;", "setmaxnreg.dec.sync.aligned.u32 24; ret;"), "its PTX uses setmaxnreg");
  EXPECT_EQ(verdict_with(".extern .func  (", ".func ("), "its PTX has a vprintf of its own");

  modules::Target refusing = on_cards({90});
  refusing.registers_of = [](const std::string& /*kernel*/) -> unsigned { throw modules::Unsupported("it said no"); };
  EXPECT_EQ(verdict(modules::rewrite({sample("prints.ptx")}, refusing, stand_ins())), "it said no");
}

TEST(Modules, TheStandInsNeedAtMost24RegistersAndNoDataButTheirState) {
  auto entries = entries_of(stand_ins());
  ASSERT_EQ(entries.erase("ptx 75"), 1U);
  EXPECT_THAT(entries,
              ElementsAre(Key("cubin 75"), Key("cubin 80"), Key("cubin 86"), Key("cubin 89"), Key("cubin 90")));
  for (const auto& [architecture, code] : entries) {
    SCOPED_TRACE(architecture);
    const ElfFile cubin(code);
    EXPECT_THAT(cubin.registers(), Contains(Key("__perdix_vprintf")));
    EXPECT_THAT(cubin.registers(), Each(Pair(testing::_, Le(24U))));
    EXPECT_LE(cubin.stacks().at("caller"), modules::kStandInStackBytes);
    for (const auto& [name, part] : cubin.sections) {
      if (name.starts_with(".nv.constant") && part.header.sh_size != 0) {
        EXPECT_EQ(name, ".nv.constant0.caller");
      }
      if (name.starts_with(".rel") && name.find(".text.") != std::string::npos) {
        EXPECT_THAT(cubin.relocations(name),
                    Each(AnyOf(StartsWith("__perdix_"), StartsWith("__cuda_sm"), "vprintf", "__assertfail", "caller")));
      }
    }
  }
}

}  // namespace
}  // namespace perdix::test
