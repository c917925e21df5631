// Memory for tables that may outgrow the machine.

#ifndef TRACERD_ANALYSIS_MODEL_REGION_H_
#define TRACERD_ANALYSIS_MODEL_REGION_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/unique_fd.h"

namespace tracerd {

// All regions together take a fixed amount of anonymous memory. Past it they move to unnamed
// files in $TMPDIR or /var/tmp, which the kernel can page out.
class Region {
 public:
  static constexpr size_t kDefaultAnonymousLimit = size_t{320} << 20;
  static void SetAnonymousLimit(size_t bytes);

  Region() = default;
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  // Keeps the content, and may move it. Like `new`, it throws when there is no room.
  void Grow(size_t size);

  char* data() const { return data_; }
  size_t size() const { return size_; }
  bool is_on_disk() const { return file_.valid(); }

 private:
  void Unmap();

  char* data_ = nullptr;
  size_t size_ = 0;
  UniqueFd file_;
};

// Copies of bytes, which stay where they are for as long as it lives.
class Arena {
 public:
  std::string_view Keep(std::string_view bytes);

 private:
  std::list<Region> regions_;
  std::span<char> room_;
  size_t kept_ = 0;
};

// An array that only grows.
template <typename Row>
class Rows {
  static_assert(std::is_trivially_copyable_v<Row>);

 public:
  void Reserve(size_t count) { region_.Grow(count * sizeof(Row)); }

  // Returns the row's ID.
  [[gnu::always_inline]] uint32_t Add(Row row) {
    if ((size_ + size_t{1}) * sizeof(Row) > region_.size()) Reserve(size_ + size_ / 2 + 4096);
    (*this)[size_] = row;
    return size_++;
  }

  Row& operator[](size_t id) { return reinterpret_cast<Row*>(region_.data())[id]; }
  const Row& operator[](size_t id) const { return begin()[id]; }
  Row* begin() { return reinterpret_cast<Row*>(region_.data()); }
  Row* end() { return begin() + size_; }
  const Row* begin() const { return reinterpret_cast<const Row*>(region_.data()); }
  const Row* end() const { return begin() + size_; }
  uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // For a value that belongs to each row of another table. Those that it adds are `initial`.
  Row& At(uint32_t id, Row initial = {}) {
    while (size_ <= id) Add(initial);
    return (*this)[id];
  }

 private:
  Region region_;
  uint32_t size_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_REGION_H_
