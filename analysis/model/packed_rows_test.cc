#include "analysis/model/packed_rows.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace tracerd {
namespace {

struct Reading {
  using Columns = std::array<uint64_t, 3>;
  Columns ToColumns() const { return {static_cast<uint64_t>(ts), first, second}; }
  static Reading FromColumns(const Columns& columns) {
    return {static_cast<int64_t>(columns[0]), columns[1], columns[2]};
  }
  bool operator==(const Reading&) const = default;

  int64_t ts;
  uint64_t first;
  uint64_t second;
};

TEST(PackedRows, KeepsValuesOfEveryWidthAndShift) {
  std::mt19937_64 random(1);
  PackedRows<Reading> rows;
  std::vector<Reading> added;
  for (int width = 0; width <= 64; ++width) {
    const uint64_t mask = width == 64 ? UINT64_MAX : (uint64_t{1} << width) - 1;
    const uint64_t base = random();
    // Some blocks are of one width, and some of two.
    for (int row = 0; row < 600; ++row) {
      added.push_back({std::ssize(added), base + (random() & mask), random() & ~mask});
      ASSERT_EQ(rows.Add(added.back()), added.size() - 1);
    }
  }
  std::vector<Reading> read;
  for (const Reading row : rows) read.push_back(row);
  EXPECT_TRUE(read == added);
}

TEST(PackedRows, ReplacesARowWhetherItIsPackedOrNot) {
  PackedRows<Reading> rows;
  for (int64_t ts = 0; ts < 300; ++ts) rows.Add({ts, 7, 7});
  rows.Replace(10, {10, UINT64_MAX, 1});
  rows.Replace(290, {290, 0, 2});
  for (int64_t ts = 300; ts < 600; ++ts) rows.Add({ts, 7, 7});
  EXPECT_EQ(rows[10], (Reading{10, UINT64_MAX, 1}));
  EXPECT_EQ(rows[11], (Reading{11, 7, 7}));
  EXPECT_EQ(rows[290], (Reading{290, 0, 2}));
}

TEST(PackedRows, CountsTheRowsOnEachSideOfATime) {
  PackedRows<Reading> rows;
  EXPECT_EQ(rows.CountUntil(5), 0);
  for (int64_t row = 0; row < 1000; ++row) rows.Add({row / 10, 0, 0});
  EXPECT_EQ(rows.CountBefore(0), 0);
  EXPECT_EQ(rows.CountBefore(25), 250);
  EXPECT_EQ(rows.CountUntil(25), 260);
  EXPECT_EQ(rows.CountUntil(99), 1000);
}

}  // namespace

}  // namespace tracerd
