// The names that a JIT gives its code in /tmp/perf-PID.map.

#ifndef TRACERD_PROBES_UNWINDER_JIT_NAMES_H_
#define TRACERD_PROBES_UNWINDER_JIT_NAMES_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace tracerd {

class JitNames {
 public:
  // Reads what the process has added to its file since the last call.
  void Update(int32_t pid);
  // Lines of "START SIZE NAME". The last may be unfinished, and the next text then goes on with it.
  void AddText(std::string_view text);
  // Empty if it has none.
  std::string_view Find(uint64_t address) const;
  // Whether the process had gone by the call before this, with no Update since.
  bool IsAbandoned(int32_t pid);

 private:
  struct Function {
    uint64_t end = 0;
    std::string name;
  };

  void AddLine(std::string_view line);

  UniqueFd file_;
  bool had_gone_ = false;
  size_t bytes_read_ = 0;
  std::string unfinished_line_;
  // By where they start.
  std::map<uint64_t, Function> functions_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_JIT_NAMES_H_
