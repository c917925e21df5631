#include "probes/unwinder/mapped_files.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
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

// Zero if it is not known.
uint64_t MountOf(const UniqueFd& fd) {
  struct statx status {};
  statx(fd.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status);
  return status.stx_mnt_id;
}

std::string LinkOf(const unwinder::Request& request, const unwinder::Region& region) {
  return fmt::format("/proc/{}/map_files/{:x}-{:x}", request.pid(0), region.start(), region.end());
}

// Empty if it is not there.
std::string ReadLink(const std::string& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

// In the mount namespace of the process or, if it has gone, that of an ancestor or our own.
std::vector<std::string> PathsOf(const unwinder::Request& request, const unwinder::Region& region) {
  std::vector<std::string> paths;
  for (const int32_t pid : request.pid())
    paths.push_back(fmt::format("/proc/{}/root{}", pid, region.path()));
  paths.push_back(region.path());
  // These lead to a file that has been deleted. The second takes CAP_SYS_ADMIN.
  paths.push_back(fmt::format("/proc/{}/exe", request.pid(0)));
  paths.push_back(LinkOf(request, region));
  return paths;
}

struct FoundFile {
  UniqueFd fd;
  std::string path;
};

FoundFile Find(const unwinder::Request& request, const unwinder::Region& region) {
  for (const std::string& path : PathsOf(request, region)) {
    UniqueFd fd = OpenRegularFile(path);
    if (IsFileOf(fd, region)) return {std::move(fd), path};
  }
  return {};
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

// The link of a file that is deleted gets " (deleted)" added.
bool MappedFiles::Holder::Lasts() const {
  return !target.empty() && ReadLink(link).starts_with(target);
}

void MappedFiles::CloseUnused() {
  std::vector<CodeFile*> unused = std::exchange(outdated_, {});
  for (auto entry = opened_.begin(); entry != opened_.end();) {
    Opened& opened = entry->second;
    const bool was_in_use = std::exchange(opened.is_in_use, opened.holder.Lasts());
    if (was_in_use || opened.is_in_use) {
      ++entry;
      continue;
    }
    if (opened.file != nullptr) unused.push_back(opened.file);
    entry = opened_.erase(entry);
  }
  code_.Close(unused);
}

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

std::string MappedFiles::PathOf(const unwinder::Region& region) const {
  return Find(*request_, region).path;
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
    Opened& opened = known->second;
    if (opened.file == nullptr) return nullptr;
    // `cp` writes a new program into the old one's inode.
    const timespec modified = ModifiedAt(opened.file->fd());
    if (modified.tv_sec == opened.modified.tv_sec && modified.tv_nsec == opened.modified.tv_nsec) {
      NoteUse(region, &opened);
      return opened.file;
    }
    outdated_.push_back(opened.file);
    opened_.erase(known);
  }
  FoundFile found = Find(*request_, region);
  if (!found.fd.valid()) return nullptr;
  Opened& opened = opened_[key];
  opened.modified = ModifiedAt(found.fd.get());
  opened.mount = MountOf(found.fd);
  opened.holder = HolderOf(region);
  opened.file = code_.Add(std::move(found.fd), found.path);
  return opened.file;
}

MappedFiles::Holder MappedFiles::HolderOf(const unwinder::Region& region) const {
  const std::string link = LinkOf(*request_, region);
  return {link, ReadLink(link)};
}

// A use through another mount does not count. The file is then soon opened anew, through that one.
void MappedFiles::NoteUse(const unwinder::Region& region, Opened* opened) const {
  if (opened->holder.Lasts()) return;
  const FoundFile found = Find(*request_, region);
  if (!found.fd.valid() || MountOf(found.fd) != opened->mount) return;
  opened->holder = HolderOf(region);
  opened->is_in_use = true;
}

}  // namespace tracerd
