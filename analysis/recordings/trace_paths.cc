#include "analysis/recordings/trace_paths.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "analysis/history/history_file.h"
#include "base/files.h"

namespace tracerd {
namespace {

std::vector<std::string> ExpandPattern(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), GLOB_BRACE | GLOB_TILDE, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// People keep reports beside their traces. The name is only there to spare opening other files.
bool IsReportPage(const std::string& path) {
  if (!path.ends_with(".html") && !path.ends_with(".htm")) return false;
  std::string head(256, '\0');
  std::ifstream(path).read(head.data(), std::ssize(head));
  return head.find(R"(<meta name="generator" content="tracerq">)") != std::string::npos;
}

class FileFinder {
 public:
  void AddName(const std::string& name) {
    const size_t met_before = met_;
    struct stat status {};
    if (name == "-") {
      if (std::ranges::count(paths_.files, name) == 0) paths_.files.push_back(name);
      return;
    }
    if (stat(name.c_str(), &status) == 0 || name.find_first_of("*?[{") == std::string::npos) {
      AddPath(name, /*was_named=*/true);
      if (met_ == met_before) paths_.errors.push_back(Error("{} holds no files", name));
      return;
    }
    for (const std::string& path : ExpandPattern(name)) AddPath(path, /*was_named=*/false);
    if (met_ == met_before) paths_.errors.push_back(Error("no file matches {}", name));
  }

  TracePaths Take() { return std::move(paths_); }

 private:
  void AddPath(const std::string& path, bool was_named) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return Fail(ErrnoError("cannot open {}", path));
    // Reading a pipe or a device that only happens to lie there might never end.
    if (!was_named && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return;
    if (!was_named && S_ISREG(status.st_mode) && IsReportPage(path)) return;
    // This also ends a loop of links.
    const bool is_new = seen_.emplace(status.st_dev, status.st_ino).second;
    if (is_new && S_ISDIR(status.st_mode)) return AddDirectory(path);
    ++met_;
    if (is_new) paths_.files.push_back(path);
  }

  void AddDirectory(const std::string& path) {
    if (history::FindHistory(path))
      return Fail(Error("{} is a history, which is read alone", path));
    const Result<std::vector<std::string>> names = ListDirectory(path);
    if (!names.ok()) return Fail(names.status());
    for (const std::string& name : *names) {
      if (!name.starts_with('.'))
        AddPath(path + (path.ends_with('/') ? "" : "/") + name, /*was_named=*/false);
    }
  }

  void Fail(const Status& error) {
    ++met_;
    paths_.errors.push_back(error);
  }

  TracePaths paths_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  // Files, repeats and errors.
  size_t met_ = 0;
};

}  // namespace

TracePaths FindTraceFiles(const std::vector<std::string>& names) {
  FileFinder finder;
  for (const std::string& name : names) finder.AddName(name);
  return finder.Take();
}

}  // namespace tracerd
