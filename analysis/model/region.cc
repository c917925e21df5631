#include "analysis/model/region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>
#include <system_error>

#include "analysis/model/spilled_pages.h"

namespace tracerd {
namespace {

constexpr size_t kHugePageSize = 2 << 20;
size_t anonymous_limit = Region::kDefaultAnonymousLimit;
// Several traces may be loaded at once.
std::atomic<size_t> anonymous_bytes = 0;

std::string SpillDirectory() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  // /tmp is often in memory, but a container may have nothing else.
  return access("/var/tmp", F_OK) == 0 ? "/var/tmp" : "/tmp";
}

[[noreturn]] void FailToSpill(int error) {
  throw std::system_error(
      error, std::generic_category(),
      "cannot keep the trace's tables in " + SpillDirectory() + " (TMPDIR names another place)");
}

char* Mapped(void* address) {
  if (address == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot hold the trace's tables");
  return static_cast<char*>(address);
}

}  // namespace

void Region::SetAnonymousLimit(size_t bytes) { anonymous_limit = bytes; }

Region::~Region() { Unmap(); }

void Region::Unmap() {
  if (is_on_disk()) RemoveSpilledMapping(data_);
  if (data_ != nullptr) munmap(data_, size_);
  if (!is_on_disk()) anonymous_bytes -= size_;
}

void Region::Grow(size_t size) {
  if (size <= size_) return;
  // A whole number of huge pages keeps its alignment when it moves.
  if (size > kHugePageSize) size = (size + kHugePageSize - 1) / kHugePageSize * kHugePageSize;
  if (!is_on_disk() && anonymous_bytes + size - size_ <= anonymous_limit) {
    data_ = Mapped(data_ == nullptr ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                    : mremap(data_, size_, size, MREMAP_MAYMOVE));
    if (size > kHugePageSize) madvise(data_, size, MADV_HUGEPAGE);
    anonymous_bytes += size - std::exchange(size_, size);
    return;
  }

  UniqueFd fresh;
  if (!is_on_disk()) {
    std::string path = SpillDirectory() + "/tracerq.XXXXXX";
    fresh = UniqueFd(mkostemp(path.data(), O_CLOEXEC));
    if (!fresh.valid()) FailToSpill(errno);
    unlink(path.c_str());
  }
  const int fd = is_on_disk() ? file_.get() : fresh.get();
  // Without its blocks, a full disk would be a SIGBUS.
  if (const int error = posix_fallocate(fd, 0, static_cast<off_t>(size)); error != 0)
    FailToSpill(error);
  PrepareSpilledPages(fd, is_on_disk() ? size_ : 0, size);
  char* const moved = Mapped(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
  if (!is_on_disk() && size_ != 0) std::memcpy(moved, data_, size_);
  Unmap();
  if (fresh.valid()) file_ = std::move(fresh);
  data_ = moved;
  size_ = size;
  AddSpilledMapping(data_, size_);
}

std::string_view Arena::Keep(std::string_view bytes) {
  if (bytes.size() > room_.size()) {
    Region& region = regions_.emplace_back();
    region.Grow(std::max({bytes.size(), size_t{1} << 20, kept_ / 4}));
    room_ = {region.data(), region.size()};
  }
  const std::string_view copy(room_.data(), bytes.copy(room_.data(), bytes.size()));
  room_ = room_.subspan(copy.size());
  kept_ += copy.size();
  return copy;
}

}  // namespace tracerd
