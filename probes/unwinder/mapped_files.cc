#include "probes/unwinder/mapped_files.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <vector>

#include "base/files.h"

namespace tracerd {
namespace {

// Every 64-bit process has the same one.
UniqueFd CopyOwnVdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* const header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  UniqueFd copy(memfd_create("vdso", MFD_CLOEXEC));
  if (header == nullptr) return copy;
  const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  (void)WriteAll(copy.get(), {reinterpret_cast<const char*>(header), size}, "");
  return copy;
}

// Only the inode can be compared, and only its lower half: on btrfs and overlayfs, a mapping's
// device is not that of its path.
bool IsFileOf(const UniqueFd& fd, const unwinder::Region& region) {
  struct stat status {};
  return fstat(fd.get(), &status) == 0 &&
         static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(region.inode());
}

timespec ModifiedAt(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return status.st_mtim;
}

// In the mount namespace of the process or, if it has gone, that of an ancestor or our own.
std::vector<std::string> PathsOf(const unwinder::Request& request, const unwinder::Region& region) {
  std::vector<std::string> paths;
  for (const int32_t pid : request.pid())
    paths.push_back(fmt::format("/proc/{}/root{}", pid, region.path()));
  paths.push_back(region.path());
  // These lead to a file that has been deleted. The second takes CAP_SYS_ADMIN.
  paths.push_back(fmt::format("/proc/{}/exe", request.pid(0)));
  paths.push_back(
      fmt::format("/proc/{}/map_files/{:x}-{:x}", request.pid(0), region.start(), region.end()));
  return paths;
}

}  // namespace

UniqueFd OpenRegularFile(const std::string& path, int flags) {
  const UniqueFd place(open(path.c_str(), O_PATH | O_CLOEXEC | flags));
  struct stat status {};
  if (fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return OpenFile(fmt::format("/proc/self/fd/{}", place.get()), O_RDONLY).value_or({});
}

MappedFiles::MappedFiles(UnwinderProgress* progress)
    : progress_(progress), vdso_(code_.Add(CopyOwnVdso(), "[vdso]")) {}

void MappedFiles::Begin(const unwinder::Request& request) {
  request_ = &request;
  files_of_request_.clear();
  regions_of_request_.clear();
  code_.SetRoot(fmt::format("/proc/{}/root", request.pid(0)));
}

const unwinder::Region* MappedFiles::RegionAt(uint64_t address, uint64_t time) const {
  const auto& regions = request_->region();
  const auto found =
      std::partition_point(regions.begin(), regions.end(),
                           [&](const unwinder::Region& region) { return region.end() <= address; });
  return found != regions.end() && found->start() <= address && found->since() <= time ? &*found
                                                                                       : nullptr;
}

const unwinder::Region* MappedFiles::RegionOf(const CodeFile* file) const {
  const auto found = regions_of_request_.find(file);
  return found == regions_of_request_.end() ? nullptr : found->second;
}

const unwinder::ShunnedFile* MappedFiles::FindShunned(const unwinder::Region& region) const {
  for (const unwinder::ShunnedFile& file : request_->shunned()) {
    if (file.device() == region.device() && file.inode() == region.inode()) return &file;
  }
  return nullptr;
}

bool MappedFiles::BeginToReadLines(const unwinder::Region& region) {
  if (FindShunned(region) != nullptr) return false;
  progress_->Begin(region.device(), region.inode(), /*lines=*/true);
  return true;
}

CodeFile* MappedFiles::FileOf(const unwinder::Region& region) {
  progress_->Begin(region.device(), region.inode());
  const auto [entry, is_new] = files_of_request_.try_emplace(&region);
  if (is_new) {
    entry->second = Open(region);
    if (entry->second != nullptr) regions_of_request_[entry->second] = &region;
  }
  return entry->second;
}

CodeFile* MappedFiles::Open(const unwinder::Region& region) {
  if (region.inode() == 0) return region.path() == "[vdso]" ? vdso_ : nullptr;
  const unwinder::ShunnedFile* const shunned = FindShunned(region);
  if (shunned != nullptr && !shunned->only_its_lines()) return nullptr;
  const std::pair key(region.device(), region.inode());
  if (const auto known = opened_.find(key); known != opened_.end()) {
    const Opened& opened = known->second;
    if (opened.file == nullptr) return nullptr;
    // `cp` writes a new program into the old one's inode.
    const timespec modified = ModifiedAt(opened.file->fd());
    if (modified.tv_sec == opened.modified.tv_sec && modified.tv_nsec == opened.modified.tv_nsec)
      return opened.file;
  }
  for (const std::string& path : PathsOf(*request_, region)) {
    UniqueFd fd = OpenRegularFile(path);
    if (!IsFileOf(fd, region)) continue;
    const timespec modified = ModifiedAt(fd.get());
    opened_[key] = {code_.Add(std::move(fd), path), modified};
    return opened_[key].file;
  }
  return nullptr;
}

}  // namespace tracerd
