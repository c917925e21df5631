#include "probes/ftrace/tracefs/undo_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/android.h"
#include "base/files.h"
#include "probes/ftrace/tracefs/kernel_changes.h"
#include "probes/ftrace/tracefs/other_tracers.h"
#include "probes/procfs/procfs.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

// A log is a protobuf message, so that each write adds to it and a torn one loses only itself.
enum LogField : uint32_t { kBootId = 1, kRoot = 2, kPlace = 3, kStep = 4, kExpectedOfLastStep = 5 };
enum StepField : uint32_t { kAction = 1, kPath = 2, kText = 3, kExpected = 4 };

std::string IdentityOf(const Tracefs& tracefs, const std::string& directory) {
  const UniqueFd file = tracefs.Open(directory).value_or({});
  struct stat info {};
  return fstat(file.get(), &info) == 0 ? fmt::format("{}:{}", info.st_dev, info.st_ino) : "";
}

Status Apply(Tracefs* tracefs, const UndoStep& step) {
  switch (step.action) {
    case UndoStep::Action::kReplace:
      return tracefs->Replace(step.path, step.text);
    case UndoStep::Action::kAppend:
      return tracefs->Append(step.path, step.text);
    case UndoStep::Action::kRemoveDirectory:
      return tracefs->RemoveDirectory(step.path);
    case UndoStep::Action::kClearAtraceTags:
      return SetAtraceTags({}, {});
  }
  return {};
}

std::vector<UndoStep> ReadSteps(MessageView log) {
  std::vector<UndoStep> steps;
  log.ForEach([&](const WireField& field) {
    if (field.number == kExpectedOfLastStep && !steps.empty()) steps.back().expected = field.bytes;
    if (field.number != kStep) return;
    const MessageView step(field.bytes);
    steps.push_back({static_cast<UndoStep::Action>(step.Integer(kAction)),
                     std::string(step.Text(kPath)), std::string(step.Text(kText)),
                     std::string(step.Text(kExpected))});
  });
  return steps;
}

bool IsOvertaken(const Tracefs& tracefs, const UndoStep& step) {
  return !step.expected.empty() && StateOf(tracefs, step) != step.expected;
}

// The log also has the changes that the kernel refused.
bool IsNeedless(const Tracefs& tracefs, const UndoStep& step) {
  return step.action == UndoStep::Action::kReplace && StateOf(tracefs, step) == step.text;
}

// Whether undoing the steps now would harm a tracer that has started since.
bool WouldDisturb(const Tracefs& tracefs, const std::string& place,
                  const std::vector<UndoStep>& steps) {
  const bool reaches_another = std::ranges::any_of(steps, [&](const UndoStep& step) {
    return step.action == UndoStep::Action::kClearAtraceTags ||
           (step.path == "buffer_size_kb" && IsOvertaken(tracefs, step));
  });
  return reaches_another && IsContested(tracefs, place) && FindOtherUse(tracefs, place);
}

void PutOffRemoval(Tracefs* tracefs, const UndoStep& removal) {
  const std::string place = removal.path + "/";
  for (const char* file : {"events/enable", "tracing_on"})
    (void)tracefs->Replace(place + file, "0");
  UndoLog log(*tracefs, place);
  log.Add(removal);
  log.Abandon();
}

// False if the log is still needed.
bool Recover(Tracefs* tracefs, MessageView log) {
  // A reboot has undone everything.
  if (log.Text(kBootId) != Procfs().BootId()) return true;
  if (log.Text(kRoot) != IdentityOf(*tracefs, "")) return false;
  const std::string place(log.Text(kPlace));
  if (tracefs->Lock(place + "tracing_on").status().error_number() == EWOULDBLOCK) return false;

  const std::vector<UndoStep> steps = ReadSteps(log);
  if (WouldDisturb(*tracefs, place, steps)) return false;
  const bool is_place_anothers = !steps.empty() &&
                                 steps[0].action == UndoStep::Action::kRemoveDirectory &&
                                 IsOvertaken(*tracefs, steps[0]);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (is_place_anothers && step->path.starts_with(place)) continue;
    if (!IsOvertaken(*tracefs, *step) && !IsNeedless(*tracefs, *step)) Undo(tracefs, {*step});
  }
  return true;
}

void RecoverAll(Tracefs* tracefs, const std::string& directory) {
  for (const std::string& name : ListDirectory(directory).value_or({})) {
    const std::string path = fmt::format("{}/{}", directory, name);
    const UniqueFd file = OpenFile(path, O_RDONLY).value_or({});
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) continue;
    // Its owner may have finished, and removed it, since it was opened here.
    if (access(path.c_str(), F_OK) != 0) continue;
    const Result<std::string> log = ReadToEnd(file.get(), path);
    if (log.ok() && Recover(tracefs, MessageView(*log))) unlink(path.c_str());
  }
}

}  // namespace

std::string StateOf(const Tracefs& tracefs, const UndoStep& step) {
  if (step.action == UndoStep::Action::kRemoveDirectory) return IdentityOf(tracefs, step.path);
  return SettingIn(tracefs.Read(step.path).value_or(""), step.path);
}

void Undo(Tracefs* tracefs, const std::vector<UndoStep>& steps) {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const Status undone = Apply(tracefs, *step);
    if (step->action == UndoStep::Action::kRemoveDirectory && undone.error_number() == EBUSY)
      PutOffRemoval(tracefs, *step);
    // What is gone, with its module or its instance, needs no undoing.
    if (!undone.ok() && undone.error_number() != ENOENT && undone.error_number() != ENODEV)
      std::fprintf(stderr, "tracerd: warning: cleaning up: %s\n", undone.message().c_str());
  }
}

UndoLog::UndoLog(const Tracefs& tracefs, const std::string& place) {
  status_ = Create(tracefs, place);
}

Status UndoLog::Create(const Tracefs& tracefs, const std::string& place) {
  ASSIGN_OR_RETURN(const std::string directory, tracefs.UndoDirectory());
  std::string path = directory + "/XXXXXX";
  file_.Reset(mkostemp(path.data(), O_CLOEXEC));
  if (!file_.valid()) return ErrnoError("cannot create a file in {}", directory);
  path_ = path;
  if (flock(file_.get(), LOCK_EX) != 0) return ErrnoError("cannot lock {}", path_);
  WireWriter head;
  head.Bytes(kBootId, Procfs().BootId());
  head.Bytes(kRoot, IdentityOf(tracefs, ""));
  head.Bytes(kPlace, place);
  return WriteAll(file_.get(), head.bytes(), path_);
}

UndoLog::~UndoLog() {
  if (!path_.empty()) unlink(path_.c_str());
}

void UndoLog::Add(const UndoStep& step) {
  WireWriter out;
  out.Message(kStep, [&] {
    out.Integer(kAction, static_cast<uint64_t>(step.action));
    out.Bytes(kPath, step.path);
    out.Bytes(kText, step.text);
    out.Bytes(kExpected, step.expected);
  });
  Write(out);
}

void UndoLog::SetExpectedOfLastStep(const std::string& expected) {
  WireWriter out;
  out.Bytes(kExpectedOfLastStep, expected);
  Write(out);
}

void UndoLog::Write(const WireWriter& fields) {
  if (status_.ok()) status_ = WriteAll(file_.get(), fields.bytes(), path_);
}

void UndoChangesOfTheDead(Tracefs* tracefs) {
  const Result<std::string> directory = tracefs->UndoDirectory();
  if (!directory.ok()) return;
  RecoverAll(tracefs, *directory);
  // The log of atrace's tags has waited if the dead one's own settings passed for another tracer.
  if (tracefs->is_android()) RecoverAll(tracefs, *directory);
}

bool HasLoggedChanges(const Tracefs& tracefs) {
  const Result<std::string> directory = tracefs.UndoDirectory();
  if (!directory.ok()) return false;
  return std::ranges::any_of(ListDirectory(*directory).value_or({}), [&](const std::string& name) {
    const std::string log = ReadFile(*directory + "/" + name).value_or("");
    return MessageView(log).Text(kRoot) == IdentityOf(tracefs, "");
  });
}

}  // namespace tracerd
