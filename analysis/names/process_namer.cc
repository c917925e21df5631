#include "analysis/names/process_namer.h"

#include "base/clock.h"
#include "base/credentials/credentials.h"

namespace tracerd {
namespace {

// What is read from /proc may be stamped a little after the end.
constexpr int64_t kAfterlife = 5 * kNanosPerSecond;
constexpr size_t kMostDescribedBytes = 4 << 20;
constexpr uint32_t kMostVariantsOfAll = 20'000;

// Their forks become other programs without an `exec`.
bool IsIncubator(std::string_view program) {
  return IsAmong("kthreadd zygote zygote64 webview_zygote usap32 usap64 <pre-initialized>",
                 program);
}

bool IsAndroidRuntime(const CommandLine& command) {
  return command.executable.starts_with("app_process");
}

}  // namespace

void ProcessNamer::Fork(uint32_t parent_upid, uint32_t upid, std::string_view thread_name) {
  const std::shared_ptr<const Life> before_exec = LifeOf(parent_upid).before_exec;
  Life life = before_exec ? *before_exec : LifeOf(parent_upid);
  life.upid = upid;
  life.is_fork = true;
  ProcessRow& process = trace_.processes[upid];
  process.program = trace_.processes[parent_upid].program;
  process.display_name = trace_.processes[parent_upid].display_name;
  const uint32_t variant = VariantOf(parent_upid);
  VariantOf(upid) = variant;
  if (before_exec) Show(life, DescribeOnce(life.command));
  lives_[process.pid] = std::move(life);
  NoteThreadName(upid, thread_name);
}

void ProcessNamer::Execute(uint32_t upid, std::string_view path) {
  has_exec_events_ = true;
  Life& life = LifeOf(upid);
  // The new command line can come before the event, since it has the time of the renaming.
  CommandLine command =
      life.renaming == Life::Renaming::kRead ? std::move(life.command) : CommandLine();
  command.executed_path = path;
  // Until it is settled, the old program is the best guess for "/proc/self/exe".
  life = {upid, path.empty() ? StringId::kNull : life.program, std::move(command)};
  Settle(&life);
}

void ProcessNamer::Rename(uint32_t upid, std::string_view thread_name) {
  Life& life = LifeOf(upid);
  const bool may_be_exec = has_exec_events_ || thread_name.find_first_of(" :") == std::string::npos;
  if (may_be_exec) life.renaming = Life::Renaming::kUnread;
  // BusyBox runs an applet as "/proc/self/exe", which then says which it is.
  const bool is_guessed = !life.is_settled && !life.command.executed_path.empty() &&
                          DescribeOnce(life.command).program.empty();
  life.is_forked_applet = life.is_fork && HasApplets(life.command);
  if (life.program == StringId::kNull || life.names_itself || is_guessed || life.is_forked_applet ||
      (may_be_exec && !has_exec_events_))
    ShowThreadName(upid, thread_name);
}

void ProcessNamer::NoteThreadName(uint32_t upid, std::string_view thread_name) {
  if (LifeOf(upid).program == StringId::kNull) ShowThreadName(upid, thread_name);
}

// A child can be looked up between its fork and its `exec`, and be gone before the next look.
void ProcessNamer::NoteNameWithoutCommand(uint32_t upid, std::string_view thread_name) {
  const Life& life = LifeOf(upid);
  const std::string& earlier = life.command.thread_name;
  if (life.is_fork && !has_exec_events_ && !earlier.empty() && earlier != thread_name)
    return Rename(upid, thread_name);
  NoteThreadName(upid, thread_name);
}

void ProcessNamer::NoteCommand(uint32_t upid, CommandLine command, bool is_fork) {
  Life& life = LifeOf(upid);
  const bool is_new = life.program == StringId::kNull;
  if (life.is_settled && HasExecuted(life, command, is_fork)) {
    if (life.is_fork && !is_fork && has_exec_events_ && !life.before_exec)
      life.before_exec = std::make_shared<const Life>(life);
    life.is_settled = life.is_fork = life.is_forked_applet = false;
    life.command.executed_path.clear();
  }
  life.is_fork |= is_fork;
  if (life.renaming == Life::Renaming::kUnread) life.renaming = Life::Renaming::kRead;
  command.executed_path = std::move(life.command.executed_path);
  life.command = std::move(command);
  if (life.is_forked_applet) return;
  if (life.is_settled && !life.names_itself) return Show(life, DescribeOnce(life.command));
  Settle(&life);
  if (!is_new) return;
  early_children_.emplace(trace_.processes[upid].parent_upid, upid);
  SettleEarlyChildren(upid);
}

// Whether a command line is that of another program, though no event has said so.
bool ProcessNamer::HasExecuted(const Life& life, const CommandLine& command, bool is_fork) const {
  const std::string& old_file = life.command.executable;
  const bool is_file_known = !command.executable.empty();
  if (is_file_known && !old_file.empty() && command.executable != old_file) return true;
  if (is_fork) return false;
  if (is_file_known && life.is_fork) return true;
  if (has_exec_events_ || command.arguments == life.command.arguments) return false;
  return life.renaming == Life::Renaming::kUnread || !HasTitle(command);
}

void ProcessNamer::Settle(Life* life) {
  const CommandLine& command = life->command;
  const Description& description = DescribeOnce(command);
  life->program = ChooseProgram(*life, description);
  life->is_settled = !command.arguments.empty();
  const Life* const parent = Find(trace_.processes[life->upid].parent_upid);
  const bool is_incubated = command.executed_path.empty() && command.executable.empty() &&
                            (life->names_itself || (parent != nullptr && parent->names_itself));
  life->names_itself =
      is_incubated || IsAndroidRuntime(command) || IsIncubator(trace_.strings[life->program]);
  Show(*life, description);
}

StringId ProcessNamer::ChooseProgram(const Life& life, const Description& description) {
  const CommandLine& command = life.command;
  const Life* const parent = Find(trace_.processes[life.upid].parent_upid);
  if (parent != nullptr && parent->is_settled && !parent->names_itself &&
      !description.shares_its_file && !IsAndroidRuntime(command) && !command.arguments.empty()) {
    // An orphan is a fork too, but not of its new parent. And a title leaves the thread's name.
    const bool is_its_fork = !command.executable.empty()
                                 ? life.is_fork && command.executable == parent->command.executable
                                 : command.executed_path.empty() && HasTitle(command) &&
                                       !command.thread_name.empty() &&
                                       command.thread_name == parent->command.thread_name;
    if (is_its_fork) return parent->program;
  }
  if (!description.program.empty()) return trace_.strings.Intern(description.program);
  if (life.program != StringId::kNull) return life.program;
  const std::string_view file = PlainFileName(command.executable);
  if (!file.empty()) return trace_.strings.Intern(JoinName(file));
  if (command.arguments.empty()) return StringId::kNull;
  // Only a process that runs the same file can have asked for "/proc/self/exe".
  if (parent != nullptr && parent->program != StringId::kNull) return parent->program;
  return trace_.strings.Intern(JoinName(NameFile(command.arguments.front())));
}

// Once IDs have wrapped around, a list of processes may have children before their parents.
void ProcessNamer::SettleEarlyChildren(uint32_t upid) {
  for (std::vector<uint32_t> pending = {upid}; !pending.empty();) {
    auto [next, end] = early_children_.equal_range(pending.back());
    pending.pop_back();
    for (; next != end; ++next) {
      Life* const child = Find(next->second);
      // A damaged trace may have a circle of parents.
      if (child == nullptr || child->upid == upid || !child->is_settled) continue;
      const StringId before = child->program;
      Settle(child);
      if (child->program != before) pending.push_back(child->upid);
    }
  }
}

const Description& ProcessNamer::DescribeOnce(const CommandLine& command) {
  if (const auto known = descriptions_.find(command); known != descriptions_.end())
    return known->second;
  if (described_bytes_ > kMostDescribedBytes) {
    descriptions_.clear();
    described_bytes_ = 0;
  }
  described_bytes_ += sizeof(CommandLine) + sizeof(Description) + command.executed_path.size();
  for (const std::string& argument : command.arguments)
    described_bytes_ += sizeof(std::string) + argument.size();
  return descriptions_.emplace(command, Describe(command)).first->second;
}

void ProcessNamer::Show(const Life& life, const Description& description) {
  uint32_t& variant = VariantOf(life.upid);
  variant = life.program == StringId::kNull ? kNamedByThread : kNone;
  if (life.program == StringId::kNull) return;
  ProcessRow& process = trace_.processes[life.upid];
  process.program = life.program;
  process.display_name = trace_.strings.Intern(
      JoinName(description.title.empty() ? trace_.strings[life.program] : description.title,
               description.subject));
  if (!description.marks) return;
  if (variant_count_ >= kMostVariantsOfAll && !variants_.contains(process.display_name)) return;
  auto& namesakes = variants_[process.display_name];
  if (const auto known = namesakes.find(*description.marks); known != namesakes.end()) {
    variant = known->second;
  } else if (namesakes.size() < kMostVariants && variant_count_ < kMostVariantsOfAll) {
    variant = namesakes[*description.marks] = variant_count_++;
  }
}

void ProcessNamer::ShowThreadName(uint32_t upid, std::string_view name) {
  ProcessRow& process = trace_.processes[upid];
  if (name.empty()) return;
  VariantOf(upid) = kNamedByThread;
  if (name != trace_.strings[process.program])
    process.program = trace_.strings.Intern(JoinName(MaskThreadName(name)));
  process.display_name = process.program;
}

void ProcessNamer::NoteEnd(int64_t ts, int64_t pid) {
  SetTime(ts);
  if (lives_.contains(pid)) ends_.emplace_back(ts, pid);
}

void ProcessNamer::SetTime(int64_t ts) {
  const int64_t long_ago = std::max(ts, INT64_MIN + kAfterlife) - kAfterlife;
  for (; !ends_.empty() && ends_.front().first < long_ago; ends_.pop_front()) {
    const auto life = lives_.find(ends_.front().second);
    if (life != lives_.end() && trace_.processes[life->second.upid].end_ts.value_or(ts) < long_ago)
      lives_.erase(life);
  }
  if (early_since_ >= long_ago) return;
  early_children_.clear();
  early_since_ = ts;
}

void ProcessNamer::Finish() {
  std::vector<bool> is_used(variant_count_);
  for (uint32_t upid = 0; upid < trace_.processes.size(); ++upid) {
    const uint32_t variant = VariantOf(upid);
    if (variant < variant_count_) is_used[variant] = true;
    // The scheduler's events may have brought its only name. One from a command line is free text.
    const ProcessRow& process = trace_.processes[upid];
    if (variant == kNamedByThread && process.cmdline == StringId::kNull)
      ShowThreadName(upid, trace_.strings[process.name]);
  }
  std::vector<StringId> names(variant_count_);
  for (const auto& [name, variants] : variants_) {
    std::vector<const std::vector<Mark>*> used;
    for (const auto& [marks, variant] : variants) {
      if (is_used[variant]) used.push_back(&marks);
    }
    const std::vector<std::string> chosen = TellApart(used);
    for (size_t i = 0; i < used.size(); ++i)
      names[variants.at(*used[i])] =
          trace_.strings.Intern(JoinName(trace_.strings[name], chosen[i]));
  }
  for (uint32_t upid = 0; upid < trace_.processes.size(); ++upid) {
    if (VariantOf(upid) < variant_count_)
      trace_.processes[upid].display_name = names[VariantOf(upid)];
  }
}

ProcessNamer::Life* ProcessNamer::Find(uint32_t upid) {
  if (upid == kNone) return nullptr;
  const auto found = lives_.find(trace_.processes[upid].pid);
  return found != lives_.end() && found->second.upid == upid ? &found->second : nullptr;
}

ProcessNamer::Life& ProcessNamer::LifeOf(uint32_t upid) {
  const ProcessRow& process = trace_.processes[upid];
  Life& life = lives_[process.pid];
  if (life.upid == upid) return life;
  // A zombie may be heard of again after it was forgotten.
  const bool was_known = VariantOf(upid) != kNamedByThread;
  life = {.upid = upid, .program = was_known ? process.program : StringId::kNull};
  if (process.end_ts) ends_.emplace_back(*process.end_ts, process.pid);
  return life;
}

uint32_t& ProcessNamer::VariantOf(uint32_t upid) {
  while (variant_of_.size() <= upid) variant_of_.Add(kNamedByThread);
  return variant_of_[upid];
}

}  // namespace tracerd
