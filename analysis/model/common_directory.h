// One name for many files on tmpfs.

#ifndef TRACERD_ANALYSIS_MODEL_COMMON_DIRECTORY_H_
#define TRACERD_ANALYSIS_MODEL_COMMON_DIRECTORY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tracerd {

class CommonDirectory {
 public:
  // As an inventory has it.
  static constexpr std::string_view kKind = "tmpfs directory";

  struct Found {
    std::string path;
    int64_t size = 0;
  };

  // `kind` and `name` are an inventory's. Things that have no path are passed over.
  void Add(std::string_view kind, const std::string& name, int64_t size);

  // The deepest directory that has three quarters of `whole`.
  std::optional<Found> Find(int64_t whole) const;

 private:
  std::map<std::string, int64_t> sizes_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_COMMON_DIRECTORY_H_
