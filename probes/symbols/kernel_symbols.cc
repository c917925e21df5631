#include "probes/symbols/kernel_symbols.h"

#include <malloc.h>

#include "base/files.h"
#include "base/strings.h"
#include "formats/encode/address_names.h"
#include "probes/procfs/kallsyms.h"

namespace tracerd {
namespace {

// The name, size and address of each. Use counts change all the time, and are left out.
std::string ListModules(const Tracefs& tracefs) {
  enum Column { kName, kSize, kUseCount, kUsers, kState, kAddress };
  const std::string text = ReadFile(tracefs.proc_directory() + "/modules").value_or("");
  std::string modules;
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> columns = Split(line);
    if (columns.size() > kAddress)
      modules += fmt::format("{} {} {}\n", columns[kName], columns[kSize], columns[kAddress]);
  }
  return modules;
}

}  // namespace

void KernelSymbols::WantCode() {
  CheckModules();
  if (!std::exchange(wants_code_, true)) ReadCode();
}

uint64_t KernelSymbols::CheckModules() {
  std::string modules = ListModules(*tracefs_);
  if (modules == modules_) return module_changes_;
  modules_ = std::move(modules);
  has_strings_ = false;
  unlisted_.clear();
  if (wants_code_) ReadCode();
  return ++module_changes_;
}

void KernelSymbols::ReadCode() {
  // At boot, modules come faster than the table can be read.
  is_code_outdated_ = std::exchange(is_reading_, true);
  if (is_code_outdated_) return;
  using Reading = std::pair<CodeTable, Status>;
  const auto read = [directory = tracefs_->proc_directory()] {
    CodeTable table;
    Status status = ReadKallsyms(directory, [&](std::istream& file) { table = CodeTable(file); });
    return Reading(std::move(table), std::move(status));
  };
  worker_.Run(read, [this](Reading reading) {
    code_ = std::move(reading.first);
    // A dump has symbols only if they were asked for.
    why_hidden_ = tracefs_->is_live() ? reading.second.message() : "";
    // Building a table leaves more garbage than the table is large.
    worker_.Run([] { malloc_trim(0); });
    is_reading_ = false;
    if (is_code_outdated_) ReadCode();
  });
}

void KernelSymbols::WhenRead(const Callback& then) {
  if (!is_reading_) return then();
  worker_.WhenDone([this, then] { WhenRead(then); });
}

void KernelSymbols::LoadStrings() {
  has_strings_ = true;
  strings_ = ParsePrintkFormats(tracefs_->Read("printk_formats").value_or(""));
}

const std::string* KernelSymbols::FindString(uint64_t address) {
  // Some events point at memory that is never listed, so only so many misses cause a reading.
  constexpr size_t kMaxUnlisted = 64;
  // A module may have come since the last check, and even gone again. Its formats stay listed.
  const bool may_be_new = address != 0 && !strings_.contains(address) &&
                          !unlisted_.contains(address) && unlisted_.size() < kMaxUnlisted;
  if (!has_strings_ || may_be_new) LoadStrings();
  if (may_be_new && !strings_.contains(address)) unlisted_.insert(address);
  const auto found = strings_.find(address);
  return found == strings_.end() ? nullptr : &found->second;
}

}  // namespace tracerd
