#include "test/fake_tracefs.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/strings.h"
#include "test/page_builder.h"

namespace tracerd {

FakeTracefs::FakeTracefs(const std::vector<std::string>& events) {
  files = {{"tracing_on", "0"},
           {"trace", ""},
           {"trace_clock", "[local] global boot mono_raw"},
           {"buffer_size_kb", "1408"},
           {"buffer_subbuf_size_kb", "4"},
           {"buffer_percent", "50"},
           {"current_tracer", "nop"},
           {"set_event_pid", ""},
           {"tracing_cpumask", "3"},
           {"options/overwrite", "1"},
           {"events/enable", "0"}};
  uint32_t id = 0;
  for (const std::string& event : events) {
    files["events/" + event + "/format"] = FormatText(event.substr(event.find('/') + 1), ++id, {});
    files["events/" + event + "/enable"] = "0";
    files["events/" + event + "/filter"] = "0";
  }
  fresh_instance_ = files;
  files["instances/"] = "";
  files["kprobe_events"] = "";
}

Status FakeTracefs::Check(const std::string& path, bool must_exist) const {
  for (const auto& [pattern, error] : faults) {
    if (MatchesGlob(pattern, path)) return Status::FromErrno(path, error);
  }
  return !must_exist || Exists(path) ? Status() : Status::FromErrno(path, ENOENT);
}

bool FakeTracefs::Exists(const std::string& path) const {
  const std::string directory = path.ends_with('/') ? path : path + "/";
  const auto next = files.lower_bound(directory);
  return files.contains(path) || (next != files.end() && next->first.starts_with(directory));
}

Result<std::string> FakeTracefs::Read(const std::string& path) const {
  RETURN_IF_ERROR(Check(path));
  return files.at(path);
}

Result<std::vector<std::string>> FakeTracefs::List(const std::string& path) const {
  RETURN_IF_ERROR(Check(path));
  std::set<std::string> names;
  for (const auto& [file, content] : files) {
    if (file.starts_with(path + "/") && file.size() > path.size() + 1)
      names.emplace(Split(std::string_view(file).substr(path.size()), "/")[0]);
  }
  return std::vector(names.begin(), names.end());
}

Result<UniqueFd> FakeTracefs::Open(const std::string& path) const {
  // A directory that is busy can still be opened.
  if (Status checked = Check(path); !checked.ok() && checked.error_number() != EBUSY)
    return checked;
  return OpenFile("/dev/null", O_RDONLY);
}

Result<UniqueFd> FakeTracefs::Lock(const std::string& path) { return Open(path); }

Status FakeTracefs::Replace(const std::string& path, std::string_view text) {
  RETURN_IF_ERROR(Check(path));
  std::string& content = files[path];
  if (!path.ends_with("trace_clock")) {
    content = text;
    return {};
  }
  std::erase_if(content, [](char character) { return character == '[' || character == ']'; });
  content.replace(content.find(text), text.size(), "[" + std::string(text) + "]");
  return {};
}

Status FakeTracefs::Append(const std::string& path, std::string_view text) {
  RETURN_IF_ERROR(Check(path));
  std::string& content = files[path];
  if (!text.starts_with("-:")) {
    content += text;
    return {};
  }
  const size_t name = content.find(std::string(Trim(text.substr(1))) + " ");
  const size_t start = content.rfind('\n', name) + 1;
  content.erase(start, content.find('\n', name) + 1 - start);
  return {};
}

Status FakeTracefs::MakeDirectory(const std::string& path) {
  RETURN_IF_ERROR(Check(path, false));
  for (const auto& [file, content] : fresh_instance_) files[path + "/" + file] = content;
  return {};
}

Status FakeTracefs::RemoveDirectory(const std::string& path) {
  RETURN_IF_ERROR(Check(path));
  std::erase_if(files, [&](const auto& file) { return file.first.starts_with(path + "/"); });
  return {};
}

}  // namespace tracerd
