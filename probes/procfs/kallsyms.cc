#include "probes/procfs/kallsyms.h"

#include <fstream>
#include <optional>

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

// Has kptr_restrict at 1 instead of 2 while it lives, where that is allowed.
class LoweredRestriction {
 public:
  explicit LoweredRestriction(const std::string& proc_directory)
      : path_(proc_directory + "/sys/kernel/kptr_restrict"),
        is_lowered_(Trim(ReadFile(path_).value_or("")) == "2" && WriteFile(path_, "1").ok()) {}
  LoweredRestriction(const LoweredRestriction&) = delete;
  LoweredRestriction& operator=(const LoweredRestriction&) = delete;
  ~LoweredRestriction() {
    if (is_lowered_) (void)WriteFile(path_, "2");
  }

 private:
  const std::string path_;
  const bool is_lowered_;
};

}  // namespace

Status ReadKallsyms(const std::string& proc_directory,
                    const std::function<void(std::istream&)>& read) {
  const std::string path = proc_directory + "/kallsyms";
  std::optional<LoweredRestriction> lowered(proc_directory);
  std::ifstream file(path);
  if (!file) return ErrnoError("cannot open {}", path);
  // Since Linux 4.15, only the moment of opening counts. Earlier kernels look at each line.
  lowered.reset();
  if (!HasAddresses(file)) {
    lowered.emplace(proc_directory);
    file = std::ifstream(path);
    if (!HasAddresses(file))
      return Error("{} hides its addresses from this process (see kernel.kptr_restrict)", path);
  }
  read(file.seekg(0));
  return {};
}

}  // namespace tracerd
