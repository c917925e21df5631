#include "probes/ftrace/traced_task_ids.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "probes/ftrace/tracefs/event_selection.h"

namespace tracerd {
namespace {

// Zero if there is no such task.
uint64_t InodeOf(int32_t proc_id) {
  struct stat info {};
  return stat(fmt::format("/proc/{}", proc_id).c_str(), &info) == 0 ? info.st_ino : 0;
}

// A writer with CAP_SYS_RESOURCE also makes the value the lowest that the task may set itself. So
// this thread lays it down for the moment.
Status WriteScoreAlone(const std::string& path, const std::string& score) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct usual[_LINUX_CAPABILITY_U32S_3] = {};
  if (syscall(SYS_capget, &header, usual) != 0) return ErrnoError("cannot read its capabilities");
  __user_cap_data_struct fewer[] = {usual[0], usual[1]};
  fewer[0].effective &= ~CAP_TO_MASK(CAP_SYS_RESOURCE);
  if (syscall(SYS_capset, &header, fewer) != 0) return ErrnoError("cannot set its capabilities");
  Status written = WriteFile(path, score);
  syscall(SYS_capset, &header, usual);
  return written;
}

}  // namespace

Result<std::shared_ptr<TracedTaskIds>> TracedTaskIds::Open(Tracefs* tracefs, Muxer* muxer) {
  const auto ids = std::make_shared<TracedTaskIds>();
  ids->tracefs_ = tracefs;
  RETURN_IF_ERROR(ids->SetUp(muxer));
  // A trial on this process shows whether it works here.
  std::error_code ignored;
  const std::string self = std::filesystem::read_symlink("/proc/self", ignored);
  RETURN_IF_ERROR(ids->Ask(ParseNumber<int32_t>(self).value_or(1)).status());
  return ids;
}

Status TracedTaskIds::SetUp(Muxer* muxer) {
  ASSIGN_OR_RETURN(instance_, muxer->CreateUnshared({.buffer_size_kb = 64}));
  ASSIGN_OR_RETURN(rings_, RingSet::Open(*tracefs_, instance_->directory(), {.has_writer = true}));
  rings_->Subscribe(this);
  const uint32_t long_size = rings_->layout().long_size;
  ASSIGN_OR_RETURN(marker_format_, ReadEventFormat(*tracefs_, kMarkerEvent, long_size));
  ASSIGN_OR_RETURN(update_format_, ReadEventFormat(*tracefs_, kScoreUpdateEvent, long_size));
  RETURN_IF_ERROR(instance_->Enable(kScoreUpdateEvent));
  // Every instance filters these questions out, and this one is for them.
  RETURN_IF_ERROR(
      tracefs_->Replace(instance_->directory() + kScoreUpdateEvent.Directory() + "/filter", "0"));
  return instance_->SetTracing(true);
}

void TracedTaskIds::Close() {
  const std::lock_guard lock(mutex_);
  rings_.reset();
  instance_.reset();
}

int32_t TracedTaskIds::ToKernel(int32_t proc_id) {
  const std::lock_guard lock(mutex_);
  return LookUp(proc_id);
}

int32_t TracedTaskIds::ToProc(int32_t kernel_id) {
  const std::lock_guard lock(mutex_);
  const auto found = by_kernel_id_.find(kernel_id);
  if (found == by_kernel_id_.end()) return 0;
  const int32_t proc_id = found->second;
  return LookUp(proc_id) == kernel_id ? proc_id : 0;
}

int32_t TracedTaskIds::LookUp(int32_t proc_id) {
  const uint64_t inode = InodeOf(proc_id);
  if (const auto known = by_proc_id_.find(proc_id);
      known != by_proc_id_.end() && known->second.inode == inode)
    return known->second.kernel_id;
  Forget(proc_id);
  if (inode == 0 || !instance_) return 0;

  if (by_proc_id_.size() > 2 * size_after_pruning_) ForgetEndedTasks();
  const int32_t kernel_id = Ask(proc_id).value_or(0);
  by_proc_id_[proc_id] = {kernel_id, inode};
  if (kernel_id != 0) by_kernel_id_[kernel_id] = proc_id;
  return kernel_id;
}

void TracedTaskIds::Forget(int32_t proc_id) {
  const auto known = by_proc_id_.extract(proc_id);
  if (!known) return;
  const auto reverse = by_kernel_id_.find(known.mapped().kernel_id);
  if (reverse != by_kernel_id_.end() && reverse->second == proc_id) by_kernel_id_.erase(reverse);
}

void TracedTaskIds::ForgetEndedTasks() {
  for (const auto& [proc_id, known] : std::map(by_proc_id_)) {
    if (InodeOf(proc_id) == 0) Forget(proc_id);
  }
  size_after_pruning_ = by_proc_id_.size();
}

Result<int32_t> TracedTaskIds::Ask(int32_t proc_id) {
  const std::string path = fmt::format("/proc/{}/oom_score_adj", proc_id);
  RETURN_IF_ERROR(tracefs_->Append(instance_->directory() + "trace_marker", "asking"));
  ASSIGN_OR_RETURN(const std::string score, ReadFile(path));
  RETURN_IF_ERROR(WriteScoreAlone(path, score));
  marker_.reset();
  updates_.clear();
  rings_->Drain();
  if (!marker_) return Error("its instance gets no markers");

  const Update asked = *marker_;
  std::erase_if(updates_, [&](const Update& update) { return update.time < asked.time; });
  std::ranges::sort(updates_, {}, &Update::time);
  const auto own = std::ranges::find(updates_, asked.writer, &Update::writer);
  if (own == updates_.end()) return Error("{} does not fire", kScoreUpdateEvent.FullName());

  // Someone who set the score between the read and the write must not lose it.
  std::optional<int16_t> overwritten;
  for (auto other = updates_.begin(); other != updates_.end(); ++other) {
    if (other->task != own->task || other == own) continue;
    overwritten = other < own ? std::optional(other->score) : std::nullopt;
  }
  if (overwritten && *overwritten != own->score)
    (void)WriteFile(path, std::to_string(*overwritten));
  return own->task;
}

void TracedTaskIds::OnPage(uint32_t, const RingPage& page) {
  uint64_t clock = page.timestamp;
  WalkRecords(page.records, &clock, [this](uint64_t time, std::string_view record) {
    const RecordFields fields(update_format_, record);
    const uint64_t type = fields.Integer("common_type");
    const Update update{time, static_cast<int32_t>(fields.Integer("common_pid")),
                        static_cast<int32_t>(fields.Integer("pid")),
                        static_cast<int16_t>(fields.Integer("oom_score_adj"))};
    if (type == update_format_.id) updates_.push_back(update);
    if (type == marker_format_.id && (!marker_ || time > marker_->time)) marker_ = update;
  });
}

}  // namespace tracerd
