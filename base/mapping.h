#ifndef TRACERD_BASE_MAPPING_H_
#define TRACERD_BASE_MAPPING_H_

#include <sys/mman.h>

#include <cstddef>
#include <string_view>
#include <utility>

#include "base/status.h"

namespace tracerd {

// Owns a memory mapping and unmaps it.
class Mapping {
 public:
  static Result<Mapping> Create(size_t size, int protection, int flags, int fd,
                                std::string_view name) {
    void* address = mmap(nullptr, size, protection, flags, fd, 0);
    if (address == MAP_FAILED) return ErrnoError("cannot map {}", name);
    Mapping mapping;
    mapping.data_ = static_cast<char*>(address);
    mapping.size_ = size;
    return mapping;
  }

  Mapping() = default;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping() {
    if (data_ != nullptr) munmap(data_, size_);
  }

  char* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_BASE_MAPPING_H_
