#include "probes/unwinder/jit_names.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "probes/procfs/procfs.h"
#include "probes/unwinder/mapped_files.h"

namespace tracerd {
namespace {

constexpr size_t kLargestFile = 128 << 20;

// Anyone can write to /tmp, and an earlier process may have had that ID.
bool IsWrittenBy(int32_t pid, std::string_view task_status, const UniqueFd& file) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return false;
  const std::vector<std::string_view> users = Split(ValueOf(task_status, "Uid"));
  if (status.st_uid != 0 && std::ranges::count(users, std::to_string(status.st_uid)) == 0)
    return false;
  constexpr size_t kStartColumn = 22;
  const uint64_t age = BootNanos() - StatTime(Procfs().ReadTaskFile(pid, "stat"), kStartColumn);
  return status.st_mtim.tv_sec + 1 >=
         static_cast<time_t>((ClockNanos(CLOCK_REALTIME) - age) / kNanosPerSecond);
}

UniqueFd OpenMapOf(int32_t pid) {
  const std::string status = Procfs().ReadTaskFile(pid, "status");
  // A process in a container knows itself by another ID, and has another /tmp.
  const std::vector<std::string_view> ids = Split(ValueOf(status, "NSpid"));
  const bool has_ended = ids.empty() || ValueOf(status, "VmSize").empty();
  UniqueFd file =
      OpenRegularFile(has_ended ? fmt::format("/tmp/perf-{}.map", pid)
                                : fmt::format("/proc/{}/root/tmp/perf-{}.map", pid, ids.back()),
                      O_NOFOLLOW);
  return IsWrittenBy(pid, status, file) ? std::move(file) : UniqueFd();
}

std::optional<uint64_t> TakeHexNumber(std::string_view* text) {
  std::string_view word = text->substr(0, text->find(' '));
  *text = Trim(text->substr(word.size()));
  if (word.starts_with("0x")) word.remove_prefix(2);
  return ParseNumber<uint64_t>(word, 16);
}

bool IsDeleted(const UniqueFd& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace

bool JitNames::IsAbandoned(int32_t pid) {
  const bool has_gone = ValueOf(Procfs().ReadTaskFile(pid, "status"), "VmSize").empty();
  return std::exchange(had_gone_, has_gone) && has_gone;
}

void JitNames::Update(int32_t pid) {
  had_gone_ = false;
  if (!file_.valid() || IsDeleted(file_)) {
    UniqueFd file = OpenMapOf(pid);
    if (!file.valid()) return;
    *this = {};
    file_ = std::move(file);
  }
  if (bytes_read_ >= kLargestFile) return;
  const Result<std::string> text = ReadToEnd(file_.get(), "", kLargestFile - bytes_read_);
  bytes_read_ = text.ok() ? bytes_read_ + text->size() : kLargestFile;
  if (text.ok()) AddText(*text);
}

void JitNames::AddText(std::string_view text) {
  unfinished_line_ += text;
  const size_t end = unfinished_line_.rfind('\n') + 1;
  for (const std::string_view line : Split({unfinished_line_.data(), end}, "\r\n")) AddLine(line);
  unfinished_line_.erase(0, end);
}

void JitNames::AddLine(std::string_view line) {
  const std::optional<uint64_t> start = TakeHexNumber(&line);
  const std::optional<uint64_t> size = TakeHexNumber(&line);
  if (!start || !size || *start + *size <= *start) return;
  // Newer code takes the place of older.
  functions_.erase(functions_.lower_bound(*start), functions_.lower_bound(*start + *size));
  functions_[*start] = {*start + *size, std::string(line)};
}

std::string_view JitNames::Find(uint64_t address) const {
  const auto after = functions_.upper_bound(address);
  if (after == functions_.begin() || address >= std::prev(after)->second.end) return {};
  return std::prev(after)->second.name;
}

}  // namespace tracerd
