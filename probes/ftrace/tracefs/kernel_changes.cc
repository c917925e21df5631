#include "probes/ftrace/tracefs/kernel_changes.h"

#include <cstdio>

#include "base/strings.h"

namespace tracerd {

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

KernelChanges::~KernelChanges() {
  for (; !undo_.empty(); undo_.pop_back()) {
    const Status undone = undo_.back()();
    // What is gone, with its module or its instance, needs no undoing.
    if (!undone.ok() && undone.error_number() != ENOENT && undone.error_number() != ENODEV) {
      std::fprintf(stderr, "tracerd: warning: cleaning up: %s\n", undone.message().c_str());
    }
  }
}

Status KernelChanges::Set(const std::string& path, const std::string& value) {
  ASSIGN_OR_RETURN(const std::string content, tracefs_->Read(path));
  const std::string before = SettingIn(content, path);
  if (before == value) return {};
  Status written = tracefs_->Replace(path, value);
  // A refused value can still have emptied a list, or left its error text in a filter.
  if (written.ok() || written.error_number() == EINVAL) {
    undo_.emplace_back([this, path, before] { return tracefs_->Replace(path, before); });
  }
  return written;
}

Status KernelChanges::AddLine(const std::string& path, const std::string& line,
                              const std::string& removal) {
  RETURN_IF_ERROR(tracefs_->Append(path, line + "\n"));
  undo_.emplace_back([this, path, removal] { return tracefs_->Append(path, removal + "\n"); });
  return {};
}

Status KernelChanges::MakeDirectory(const std::string& path) {
  RETURN_IF_ERROR(tracefs_->MakeDirectory(path));
  undo_.emplace_back([this, path] { return tracefs_->RemoveDirectory(path); });
  return {};
}

}  // namespace tracerd
