// A table with millions of rows, in a quarter of the memory that its structures would take.
//
// Rows that follow each other are alike: their times are close, and most of their other columns
// are equal. So each block of 256 rows keeps, for each column, its least value and the low bits
// that all its values share, and a row has only the bytes that remain. A column that is the same
// throughout a block takes none. Any row can still be read in constant time.
//
// A Row names its columns with `Columns`, an array of uint64_t, and with `ToColumns` and
// `FromColumns`. Its `ts` must never fall.

#ifndef TRACERD_ANALYSIS_MODEL_PACKED_ROWS_H_
#define TRACERD_ANALYSIS_MODEL_PACKED_ROWS_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <unordered_map>

#include "analysis/model/region.h"
#include "protos/varint.h"

namespace tracerd {

template <typename Row>
class PackedRows {
 public:
  // Enough for a range-based loop.
  struct Iterator {
    Row operator*() const { return (*rows)[id]; }
    void operator++() { ++id; }
    bool operator==(const Iterator&) const = default;

    const PackedRows* rows;
    uint32_t id;
  };

  // Returns the row's ID.
  [[gnu::always_inline]] uint32_t Add(const Row& row) {
    unpacked_[size_ % kRowsInBlock] = row.ToColumns();
    if (++size_ % kRowsInBlock == 0) PackBlock();
    return size_ - 1;
  }

  // For rare corrections: one to a row that has been packed takes more than the row did.
  void Replace(uint32_t id, const Row& row) {
    if (id / kRowsInBlock == blocks_.size()) {
      unpacked_[id % kRowsInBlock] = row.ToColumns();
    } else if (row.ToColumns() != (*this)[id].ToColumns()) {
      blocks_[id / kRowsInBlock].has_replacements = true;
      replacements_[id] = row.ToColumns();
    }
  }

  // Inlined, so that only the columns that the caller uses are unpacked.
  [[gnu::always_inline]] Row operator[](uint32_t id) const {
    if (id / kRowsInBlock == blocks_.size()) return Row::FromColumns(unpacked_[id % kRowsInBlock]);
    const Block& block = blocks_[id / kRowsInBlock];
    if (const Columns* const replaced = block.has_replacements ? FindReplacement(id) : nullptr)
      return Row::FromColumns(*replaced);
    const char* const bytes = bytes_.data() + block.start + id % kRowsInBlock * block.row_size;
    Columns columns;
#pragma GCC unroll 8
    for (size_t column = 0; column < columns.size(); ++column) {
      const Packing packing = block.packings[column];
      const uint64_t rest = LoadUnaligned<uint64_t>(bytes + packing.offset) & kMasks[packing.size];
      columns[column] = block.least[column] + (rest << packing.shift);
    }
    return Row::FromColumns(columns);
  }

  // How many rows are earlier than `ts`, and how many are no later.
  uint32_t CountBefore(int64_t ts) const {
    return CountWhile([ts](int64_t row_ts) { return row_ts < ts; });
  }
  uint32_t CountUntil(int64_t ts) const {
    return CountWhile([ts](int64_t row_ts) { return row_ts <= ts; });
  }

  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }
  uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  using Columns = typename Row::Columns;

  static constexpr uint32_t kRowsInBlock = 256;
  static constexpr size_t kColumnCount = std::tuple_size_v<Columns>;
  // By a value's size in bytes.
  static constexpr uint64_t kMasks[] = {0,          0xff,         0xffff,         0xffffff,
                                        0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                        UINT64_MAX};

  // Where a column is in each of a block's rows, in bytes.
  struct Packing {
    uint8_t offset;
    uint8_t size;
    uint8_t shift;
  };

  struct Block {
    uint64_t start;
    Columns least;
    std::array<Packing, kColumnCount> packings;
    uint8_t row_size;
    bool has_replacements;
  };

  Block PlanBlock() const {
    Block block{.start = bytes_used_};
    for (size_t column = 0; column < kColumnCount; ++column) {
      uint64_t least = UINT64_MAX;
      uint64_t most = 0;
      uint64_t differing_bits = 0;
      for (const Columns& row : unpacked_) {
        least = std::min(least, row[column]);
        most = std::max(most, row[column]);
        differing_bits |= row[column] ^ unpacked_[0][column];
      }
      const auto shift = static_cast<uint8_t>(std::countr_zero(differing_bits) % 64);
      const auto size = static_cast<uint8_t>((std::bit_width((most - least) >> shift) + 7) / 8);
      block.least[column] = least;
      block.packings[column] = {block.row_size, size, shift};
      block.row_size += size;
    }
    return block;
  }

  [[gnu::noinline]] void PackBlock() {
    const Block block = PlanBlock();
    bytes_used_ += kRowsInBlock * block.row_size;
    // Values are read and written as whole words, which reach past the last one.
    const size_t needed = bytes_used_ + sizeof(uint64_t);
    if (needed > bytes_.size()) bytes_.Grow(needed + needed / 2 + 4096);
    char* bytes = bytes_.data() + block.start;
    for (const Columns& row : unpacked_) {
#pragma GCC unroll 8
      for (size_t column = 0; column < kColumnCount; ++column) {
        const uint64_t rest = (row[column] - block.least[column]) >> block.packings[column].shift;
        std::memcpy(bytes + block.packings[column].offset, &rest, sizeof(rest));
      }
      bytes += block.row_size;
    }
    blocks_.Add(block);
  }

  [[gnu::noinline]] const Columns* FindReplacement(uint32_t id) const {
    const auto found = replacements_.find(id);
    return found == replacements_.end() ? nullptr : &found->second;
  }

  template <typename Test>
  uint32_t CountWhile(Test passes) const {
    uint32_t low = 0;
    for (uint32_t high = size_; low < high;) {
      const uint32_t middle = low + (high - low) / 2;
      if (passes((*this)[middle].ts)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  Rows<Block> blocks_;
  Region bytes_;
  size_t bytes_used_ = 0;
  // The rows after the last whole block.
  std::array<Columns, kRowsInBlock> unpacked_{};
  std::unordered_map<uint32_t, Columns> replacements_;
  uint32_t size_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_PACKED_ROWS_H_
