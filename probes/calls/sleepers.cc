#include "probes/calls/sleepers.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "base/files.h"
#include "formats/futex_waits.h"
#include "probes/procfs/task_facts.h"

namespace tracerd {
namespace {

std::optional<uint32_t> ReadWord(const UniqueFd& memory, uint64_t address) {
  uint32_t word = 0;
  const ssize_t size = pread(memory.get(), &word, sizeof(word), static_cast<off_t>(address));
  return size == static_cast<ssize_t>(sizeof(word)) ? std::optional(word) : std::nullopt;
}

}  // namespace

Result<Sleepers> FindSleepers(const BpfObject& program) {
  ASSIGN_OR_RETURN(const std::string output, program.Iterate("ListSleepers"));
  Sleepers sleepers;
  for (size_t at = 0; at < output.size(); at += sizeof(CallMessage)) {
    const auto message = MessageFrom<CallMessage>(std::string_view(output).substr(at));
    const bool may_be_on_lock = WaitsForMutex(message.futex_operation, message.futex_value) ||
                                MayWaitForRwlock(message.futex_operation, message.futex_value);
    (may_be_on_lock ? sleepers.maybe_on_locks : sleepers.described).push_back(message);
  }
  return sleepers;
}

std::vector<CallMessage> DescribeFutexes(const Procfs& proc, std::vector<CallMessage> sleepers) {
  // In glibc's mutex, these hold its owner's ID and the count of its users. In the lock of a
  // stream, they hold its owner's address.
  constexpr uint64_t kOwnerOffsets[] = {8, 12};
  if (sleepers.empty() || !MayHoldAddressSpaces(proc)) return sleepers;
  proc.LearnNewTasks();
  for (CallMessage& sleeper : sleepers) {
    const Result<UniqueFd> memory =
        OpenFile(proc.PathOfTaskFile(static_cast<int32_t>(sleeper.tid), "mem"), O_RDONLY);
    if (!memory.ok()) continue;
    sleeper.futex_follows_zero = ReadWord(*memory, WORD_BEFORE_FUTEX(sleeper.futex_address)) == 0U;
    sleeper.futex_has_owner = std::ranges::all_of(kOwnerOffsets, [&](uint64_t offset) {
      return ReadWord(*memory, sleeper.futex_address + offset).value_or(0) != 0;
    });
  }
  return sleepers;
}

}  // namespace tracerd
