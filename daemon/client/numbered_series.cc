#include "daemon/client/numbered_series.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Path = std::filesystem::path;

constexpr size_t kMaxListSize = 64 << 20;

struct FileFacts {
  // Empty if there is no such file.
  std::string identity;
  int64_t size = 0;
};

FileFacts Examine(const std::string& path) {
  struct statx info {};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &info) !=
      0)
    return {};
  // Inode numbers are reused at once, and some file systems make up new ones at each mount.
  const bool has_birth_time = (info.stx_mask & STATX_BTIME) != 0;
  return {has_birth_time ? fmt::format("{}.{}", info.stx_btime.tv_sec, info.stx_btime.tv_nsec)
                         : std::to_string(info.stx_ino),
          static_cast<int64_t>(info.stx_size)};
}

bool HasName(const UniqueFd& file) {
  struct stat info {};
  return fstat(file.get(), &info) != 0 || info.st_nlink != 0;
}

}  // namespace

NumberedSeries::NumberedSeries(const std::string& path, const std::string& label, uint32_t keep)
    : directory_(Path(path).remove_filename()),
      prefix_(Path(path).stem().string() + "." + label),
      suffix_(Path(path).extension()),
      list_path_(fmt::format("{}.{}NNNN{}.list", directory_, prefix_, suffix_)),
      keep_(keep) {}

Result<std::unique_ptr<NumberedSeries>> NumberedSeries::Open(const std::string& path,
                                                             const std::string& label,
                                                             uint32_t keep) {
  auto series = std::make_unique<NumberedSeries>(path, label, keep);
  RETURN_IF_ERROR(series->LockList());
  series->ReadList();
  series->ForgetChangedFiles();
  const uint64_t last_listed = series->entries_.empty() ? 0 : series->entries_.rbegin()->first;
  series->last_number_ = std::max(last_listed, series->HighestNumberInDirectory());
  return series;
}

NumberedSeries::~NumberedSeries() {
  if (list_.valid() && entries_.empty()) unlink(list_path_.c_str());
}

Status NumberedSeries::LockList() {
  Result<UniqueFd> list = OpenFile(list_path_, O_RDWR | O_CREAT | O_NOFOLLOW, 0644);
  // Another user's list still serves as the lock.
  if (list.status().error_number() == EACCES) list = OpenFile(list_path_, O_RDONLY | O_NOFOLLOW);
  RETURN_IF_ERROR(list.status());
  if (flock(list->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return Error("another recording is writing {}{}NNNN{}", directory_, prefix_, suffix_);
  // The recording before has just removed it.
  if (!HasName(*list)) return LockList();
  list_ = *std::move(list);
  return {};
}

void NumberedSeries::ReadList() {
  const std::string text = ReadToEnd(list_.get(), list_path_, kMaxListSize).value_or("");
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> columns = Split(line);
    if (columns.size() != 3) continue;
    const auto number = ParseNumber<uint32_t>(columns[0]);
    const auto size = ParseNumber<int64_t>(columns[2]);
    if (number && size) entries_[*number] = {std::string(columns[1]), *size};
  }
}

void NumberedSeries::WriteList() const {
  std::string text;
  for (const auto& [number, entry] : entries_)
    text += fmt::format("{} {} {}\n", number, entry.identity, entry.size);
  // In place, which a full disk mostly allows. What is missing from it is only kept for longer.
  if (const ssize_t size = pwrite(list_.get(), text.data(), text.size(), 0); size >= 0)
    std::ignore = ftruncate(list_.get(), size);
}

void NumberedSeries::ForgetChangedFiles() {
  std::erase_if(entries_, [this](const auto& numbered) {
    const auto& [number, entry] = numbered;
    const FileFacts now = Examine(PathOf(number));
    return now.identity != entry.identity || (entry.size >= 0 && now.size != entry.size);
  });
}

uint64_t NumberedSeries::HighestNumberInDirectory() const {
  // A longer number that is not in the list is more likely a date.
  constexpr size_t kDigits = 4;
  uint64_t highest = 0;
  for (const std::string& name : ListDirectory(directory_ + ".").value_or({})) {
    if (!name.starts_with(prefix_)) continue;
    const auto number = ParseNumber<uint64_t>(name.substr(prefix_.size(), kDigits));
    if (number && directory_ + name == PathOf(*number)) highest = std::max(highest, *number);
  }
  return highest;
}

std::string NumberedSeries::PathOf(uint64_t number) const {
  return fmt::format("{}{}{:04}{}", directory_, prefix_, number, suffix_);
}

NumberedSeries::Entries::iterator NumberedSeries::Find(const std::string& path) {
  return std::ranges::find(entries_, path,
                           [this](const auto& entry) { return PathOf(entry.first); });
}

Result<OutputFile> NumberedSeries::CreateNext(const Create& create) {
  while (true) {
    const std::string path = PathOf(++last_number_);
    Result<UniqueFd> file = create(path);
    if (file.status().error_number() == EEXIST) continue;
    RETURN_IF_ERROR(file.status());
    entries_[last_number_] = {Examine(path).identity};
    WriteList();
    return OutputFile{path, *std::move(file)};
  }
}

void NumberedSeries::OnWhole(const std::string& path) {
  const auto whole = Find(path);
  if (whole == entries_.end()) return;
  whole->second.size = Examine(path).size;
  const uint64_t newest = whole->first;
  if (keep_ != 0) ForgetChangedFiles();
  // Later ones are still being written, and do not count yet.
  while (keep_ != 0 && std::distance(entries_.begin(), entries_.upper_bound(newest)) > keep_) {
    unlink(PathOf(entries_.begin()->first).c_str());
    entries_.erase(entries_.begin());
  }
  WriteList();
}

void NumberedSeries::Remove(const std::string& path) {
  const auto found = Find(path);
  if (found == entries_.end()) return;
  if (Examine(path).identity == found->second.identity) unlink(path.c_str());
  entries_.erase(found);
  WriteList();
}

}  // namespace tracerd
