#include "probes/procfs/kallsyms.h"

#include <fstream>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// The first function tells. Symbols before it, such as per-CPU ones, can truly be at zero.
bool HasAddresses(std::istream& kallsyms) {
  for (std::string line; std::getline(kallsyms, line);) {
    const std::vector<std::string_view> words = Split(line);
    if (words.size() >= 2 && (words[1] == "T" || words[1] == "t"))
      return words[0].find_first_not_of('0') != std::string_view::npos;
  }
  return false;
}

Status ReadIfShown(const std::string& path, const std::function<void(std::istream&)>& read) {
  std::ifstream file(path);
  if (!file) return ErrnoError("cannot open {}", path);
  if (!HasAddresses(file))
    return Error("{} hides its addresses from this process (see kernel.kptr_restrict)", path);
  read(file.seekg(0));
  return {};
}

}  // namespace

Status ReadKallsyms(const std::string& proc_directory,
                    const std::function<void(std::istream&)>& read) {
  const std::string setting = proc_directory + "/sys/kernel/kptr_restrict";
  const bool is_lowered =
      Trim(ReadFile(setting).value_or("")) == "2" && WriteFile(setting, "1").ok();
  Status status = ReadIfShown(proc_directory + "/kallsyms", read);
  if (is_lowered) RETURN_IF_ERROR(WriteFile(setting, "2"));
  return status;
}

}  // namespace tracerd
