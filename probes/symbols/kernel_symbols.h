// What kernel addresses stand for, kept up to date as modules come and go.
//
// The kernel takes a tenth of a second to list its symbols, so a worker reads them. The list of
// modules is short, and is read on the loop to learn when that must be done again.

#ifndef TRACERD_PROBES_SYMBOLS_KERNEL_SYMBOLS_H_
#define TRACERD_PROBES_SYMBOLS_KERNEL_SYMBOLS_H_

#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/worker.h"
#include "formats/encode/code_table.h"
#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

class KernelSymbols {
 public:
  KernelSymbols(EventLoop* loop, const Tracefs* tracefs) : tracefs_(tracefs), worker_(loop) {}

  // Starts to keep the table of code, which is large and empty until then.
  void WantCode();
  // Returns a number that changes whenever the modules have. Then the tables are read again.
  uint64_t CheckModules();

  // While it is being read again, only what is built in is right.
  const CodeTable& code() const { return code_; }
  // Empty unless the table was wanted, and the kernel did not give it.
  const std::string& why_hidden() const { return why_hidden_; }
  bool is_reading() const { return is_reading_; }
  void WhenRead(const Callback& then);

  // Among the constants in printk_formats. Null if it is not there. It lasts until the next call.
  const std::string* FindString(uint64_t address);

 private:
  void ReadCode();
  void LoadStrings();

  const Tracefs* const tracefs_;
  std::string modules_;
  uint64_t module_changes_ = 0;
  bool wants_code_ = false;
  bool is_reading_ = false;
  bool is_code_outdated_ = false;
  CodeTable code_;
  std::string why_hidden_;
  bool has_strings_ = false;
  std::unordered_map<uint64_t, std::string> strings_;
  // Addresses that a fresh reading of printk_formats did not have.
  std::unordered_set<uint64_t> unlisted_;
  Worker worker_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_SYMBOLS_KERNEL_SYMBOLS_H_
