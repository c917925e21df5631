#include "probes/census/file_facts.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <climits>

#include "base/files.h"

namespace tracerd {

std::string ReadLink(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t size = readlink(path.c_str(), target, sizeof(target));
  return {target, static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

int64_t ReadMountId(const std::string& fdinfo_path) {
  return LeadingNumber(ValueOf(ReadFile(fdinfo_path).value_or(""), "mnt_id"));
}

bool StatQuickly(int directory, const char* path, int flags, struct statx* info) {
  return statx(directory, path, flags | AT_EMPTY_PATH | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
               STATX_BASIC_STATS | STATX_BTIME, info) == 0;
}

uint64_t DeviceOf(const struct statx& info) {
  return makedev(info.stx_dev_major, info.stx_dev_minor);
}

uint64_t MemoryOf(const struct statx& info) { return info.stx_blocks * 512; }

uint64_t DeviceFromKernel(uint64_t number) {
  constexpr int kMinorBits = 20;
  return makedev(number >> kMinorBits, number % (1 << kMinorBits));
}

std::string KeyOfFile(uint64_t device, uint64_t inode) {
  return fmt::format("file {} {}", device, inode);
}

std::string KeyOfSegment(uint64_t id) { return fmt::format("segment {}", id); }

InventoryItem ItemOfFile(uint32_t kind, const std::string& name, const struct statx& info) {
  const bool tells_birth = (info.stx_mask & STATX_BTIME) != 0;
  return {.kind = kind,
          .name = name.substr(0, kMaxItemNameSize),
          .size = MemoryOf(info),
          .created_at = tells_birth ? info.stx_btime.tv_sec : 0,
          .written_at = info.stx_mtime.tv_sec,
          .device = DeviceOf(info)};
}

}  // namespace tracerd
