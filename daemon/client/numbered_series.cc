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
constexpr std::string_view kOpen = "open";

struct FileFacts {
  // Empty if there is no such file.
  std::string identity;
  std::string version = "gone";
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
          fmt::format("{}@{}.{}", info.stx_size, info.stx_mtime.tv_sec, info.stx_mtime.tv_nsec),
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
  if (keep != 0) series->Prune(false);
  series->RewriteList();
  if (keep == 0) series->entries_.clear();
  return series;
}

NumberedSeries::~NumberedSeries() {
  if (list_.valid() && list_size_ == 0) unlink(list_path_.c_str());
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
    const auto number = columns.size() == 4 ? ParseNumber<uint32_t>(columns[0]) : std::nullopt;
    if (!number) continue;
    Entry& entry = entries_[*number];
    entry = {std::string(columns[1]), std::string(columns[2]), columns[3] == "whole"};
  }
  // Their recording was killed.
  for (auto& [number, entry] : entries_) {
    if (entry.version == kOpen) entry.version = Examine(PathOf(number)).version;
  }
}

void NumberedSeries::AddToList(uint64_t number) {
  const Entry& entry = entries_.at(number);
  const std::string line = fmt::format("{} {} {} {}\n", number, entry.identity, entry.version,
                                       entry.is_whole ? "whole" : "unfinished");
  // If a full disk refuses it, the file is only kept for longer.
  if (pwrite(list_.get(), line.data(), line.size(), list_size_) == std::ssize(line))
    list_size_ += std::ssize(line);
}

void NumberedSeries::RewriteList() {
  // In place, which a full disk allows.
  list_size_ = 0;
  for (const auto& [number, entry] : entries_) AddToList(number);
  std::ignore = ftruncate(list_.get(), list_size_);
}

void NumberedSeries::ForgetChangedFiles() {
  std::erase_if(entries_, [this](const auto& numbered) {
    const auto& [number, entry] = numbered;
    if (entry.version == kOpen) return false;
    const FileFacts now = Examine(PathOf(number));
    return now.identity != entry.identity || now.version != entry.version;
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

Result<OutputFile> NumberedSeries::CreateNext(const Create& create) {
  while (true) {
    const std::string path = PathOf(++last_number_);
    Result<UniqueFd> file = create(path);
    if (file.status().error_number() == EEXIST) continue;
    RETURN_IF_ERROR(file.status());
    entries_[last_number_] = {Examine(path).identity, std::string(kOpen)};
    open_files_[path] = last_number_;
    AddToList(last_number_);
    return OutputFile{path, *std::move(file)};
  }
}

void NumberedSeries::OnWhole(const std::string& path) { Close(path, true); }

void NumberedSeries::OnCutShort(const std::string& path) {
  Examine(path).size == 0 ? Remove(path) : Close(path, false);
}

void NumberedSeries::Close(const std::string& path, bool is_whole) {
  const auto open = open_files_.extract(path);
  if (!open) return;
  Entry& entry = entries_.at(open.mapped());
  entry.version = Examine(path).version;
  entry.is_whole = is_whole;
  if (keep_ == 0) {
    AddToList(open.mapped());
    entries_.erase(open.mapped());
    return;
  }
  ForgetChangedFiles();
  Prune(is_whole);
  RewriteList();
}

// Whole files and unfinished ones are each limited to `keep`. An unfinished one also goes with the
// whole ones around it.
void NumberedSeries::Prune(bool is_whole) {
  const auto is_counted = [is_whole](const auto& numbered) {
    return numbered.second.is_whole == is_whole && numbered.second.version != kOpen;
  };
  int64_t excess = std::ranges::count_if(entries_, is_counted) - int64_t{keep_};
  for (auto oldest = entries_.begin(); excess > 0;) {
    const bool goes = is_counted(*oldest) || (is_whole && oldest->second.version != kOpen);
    if (!goes) {
      ++oldest;
      continue;
    }
    if (is_counted(*oldest)) --excess;
    unlink(PathOf(oldest->first).c_str());
    oldest = entries_.erase(oldest);
  }
}

void NumberedSeries::Remove(const std::string& path) {
  const auto open = open_files_.extract(path);
  if (!open) return;
  const auto entry = entries_.extract(open.mapped());
  if (Examine(path).identity == entry.mapped().identity) unlink(path.c_str());
}

}  // namespace tracerd
