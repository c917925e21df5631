#include "probes/ftrace/tracefs/kernel_changes.h"

#include "base/strings.h"

namespace tracerd {
namespace {

// The kernel adds each new child to such a list.
bool ChangesByItself(std::string_view path) { return path.ends_with("_pid"); }

}  // namespace

std::string SettingIn(std::string_view content, std::string_view path) {
  content = Trim(content);
  const auto after = [&](std::string_view open, char close) {
    const size_t start = content.find(open) + open.size();
    return std::string(content.substr(start, content.find(close, start) - start));
  };
  // "#### all functions enabled ####" is an empty list.
  if (content.starts_with('#')) return "";
  // "local [boot] mono" is a choice, while a list of functions has "name [module]".
  if (path.ends_with("trace_clock") && content.find('[') != std::string_view::npos)
    return after("[", ']');
  if (content.find("(expanded: ") != std::string_view::npos) return after("(expanded: ", ')');
  // An event with a trigger reads "0*", and one without a filter "none".
  if (content == "0*" || content == "none") return "0";
  return std::string(content == "1*" ? "1" : content);
}

KernelChanges::~KernelChanges() { Undo(tracefs_, steps_); }

void KernelChanges::Remember(UndoStep step) {
  log_.Add(step);
  steps_.push_back(std::move(step));
}

Status KernelChanges::Set(const std::string& path, const std::string& value) {
  ASSIGN_OR_RETURN(const std::string content, tracefs_->Read(path));
  const std::string before = SettingIn(content, path);
  if (before == value) return {};
  // First, since a kill is most likely to come while the kernel makes the change.
  Remember({UndoStep::Action::kReplace, path, before});
  Status written = tracefs_->Replace(path, value);
  if (!ChangesByItself(path)) log_.SetExpectedOfLastStep(StateOf(*tracefs_, steps_.back()));
  // A refused value can still have emptied a list, or left its error text in a filter.
  if (!written.ok() && written.error_number() != EINVAL) steps_.pop_back();
  return written;
}

Status KernelChanges::AddLine(const std::string& path, const std::string& line,
                              const std::string& removal) {
  RETURN_IF_ERROR(tracefs_->Append(path, line + "\n"));
  Remember({UndoStep::Action::kAppend, path, removal + "\n"});
  return {};
}

Status KernelChanges::MakeDirectory(const std::string& path) {
  RETURN_IF_ERROR(tracefs_->MakeDirectory(path));
  UndoStep step{UndoStep::Action::kRemoveDirectory, path};
  step.expected = StateOf(*tracefs_, step);
  Remember(std::move(step));
  return {};
}

}  // namespace tracerd
