// Tiles as text, and their files' names. python/tests/test_tiles.py has NumPy read the files.
#include "tiles/drawing.hpp"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "tiles/npy.hpp"

namespace perdix::tiles {
namespace {

Tile tile_of(const Shape& shape, const std::vector<double>& values) {
  Tile tile{.launch = 7, .program = {1, 2, 0}, .operand = {"x"}, .shape = shape};
  for (const double value : values) tile.bits.push_back(std::bit_cast<u64>(value));
  tile.states.assign(values.size(), State::known);
  return tile;
}

TEST(TileText, NumbersHaveTheDigitsThatTellThemApart) {
  EXPECT_EQ(draw(tile_of({4}, {0.1F, 1e-9F, -0.0, 1.0000001F}), false),
            "[      0.1,     1e-09,      -0.0, 1.0000001]\n");
  EXPECT_EQ(draw(tile_of({2}, {0.1F, 1e300}), false), "[0.10000000149011612,              1e+300]\n");
  Tile scalar = tile_of({}, {-3});
  scalar.operand.is_hex = true;
  EXPECT_EQ(heading(scalar) + draw(scalar, false), "launch 7, program (1, 2, 0), 'x': scalar float\n-0x1.8p+1\n");
  scalar.operand.type = Type::uint64;
  EXPECT_EQ(draw(scalar, false), "0xc008000000000000\n");
}

TEST(TileText, MissingAndConflictingElementsLookLikeNoNumber) {
  Tile tile = tile_of({2, 2, 2}, {0, NAN, 0, 1, 4, 5, 6, 7});
  tile.states[2] = State::missing;
  tile.states[3] = State::conflicting;
  tile.conflicts = {{3, {tile.bits[3], tile.bits[7]}}};
  EXPECT_EQ(heading(tile) + draw(tile, false),
            "launch 7, program (1, 2, 0), 'x': 2x2x2 float, 1 NaN (at [0, 0, 1]), 1 missing (at [0, 1, 0]), "
            "1 conflicting (at [0, 1, 1])\n"
            "! [0, 1, 1] was printed as 1.0 and as 7.0\n"
            "[[[0.0, nan],\n"
            "  [ --,  ??]],\n"
            "\n"
            " [[4.0, 5.0],\n"
            "  [6.0, 7.0]]]\n");
}

TEST(TileText, TheHeadingCountsWhatAShortenedTileHides) {
  std::vector<double> values(1024);
  std::iota(values.begin(), values.end(), 0);
  values[100] = values[101] = NAN;
  values[700] = -std::numeric_limits<double>::infinity();
  const Tile tile = tile_of({2, 512}, values);
  EXPECT_EQ(heading(tile) + draw(tile, false),
            "launch 7, program (1, 2, 0), 'x': 2x512 float, 2 NaN (first at [0, 100]), 1 Inf (at [1, 188])\n"
            "[[   0.0,    1.0,    2.0, ...,  509.0,  510.0,  511.0],\n"
            " [ 512.0,  513.0,  514.0, ..., 1021.0, 1022.0, 1023.0]]\n");
  const std::string full = draw(tile, true);
  EXPECT_EQ(std::ranges::count(full, ','), 1023);
  EXPECT_THAT(full, testing::AllOf(testing::HasSubstr("-inf"), testing::Not(testing::ContainsRegex("[^\n]{121}"))));
}

TEST(TileNames, NoLabelBecomesAPathAnEscapeOrAnotherLabelsName) {
  FileNames names;
  Tile tile = tile_of({}, {0});
  const auto name_for = [&](const std::string& label) {
    tile.operand.label = label;
    return names.next(tile);
  };
  const std::string rest = ".launch7.pid1-2-0.print1.npy";
  EXPECT_EQ(name_for("../a"), "___a" + rest);
  EXPECT_EQ(name_for("-*\nA"), "___A-2" + rest);
  EXPECT_EQ(name_for("___a-2"), "___a_2" + rest);
  EXPECT_EQ(name_for(""), "_" + rest);
  EXPECT_EQ(name_for(std::string(900, 'x')), std::string(64, 'x') + rest);
  EXPECT_TRUE(FileNames::is_one(name_for("\x1b[2J\n")));
  EXPECT_THAT(heading(tile), testing::HasSubstr(R"('\x1b[2J\x0a')"));
  EXPECT_FALSE(FileNames::is_one("expected.npy"));
}

}  // namespace
}  // namespace perdix::tiles
