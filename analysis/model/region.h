// Memory for tables that may outgrow the machine.

#ifndef TRACERD_ANALYSIS_MODEL_REGION_H_
#define TRACERD_ANALYSIS_MODEL_REGION_H_

#include <cstddef>
#include <cstdint>
#include <span>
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
  const Row* begin() const { return reinterpret_cast<const Row*>(region_.data()); }
  const Row* end() const { return begin() + size_; }
  uint32_t size() const { return size_; }

 private:
  Region region_;
  uint32_t size_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_REGION_H_
