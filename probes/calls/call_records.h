// The events that tell what threads waited in, as records with formats like the kernel's.

#ifndef TRACERD_PROBES_CALLS_CALL_RECORDS_H_
#define TRACERD_PROBES_CALLS_CALL_RECORDS_H_

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "probes/bpf/messages.h"

namespace tracerd {

// By the events' names.
std::map<std::string, std::string> ListCallFormats();

class CallRecordMaker {
 public:
  // The names are by the calls' numbers.
  explicit CallRecordMaker(std::vector<std::string> call_names)
      : call_names_(std::move(call_names)) {}

  const std::vector<std::string>& call_names() const { return call_names_; }

  // In the format that the message's kind calls for.
  std::string Make(const CallMessage& message);

 private:
  std::string NameCall(uint32_t number) const;
  uint32_t NumberQueue(uint64_t address);

  const std::vector<std::string> call_names_;
  // A trace gives away no address of the kernel's.
  std::unordered_map<uint64_t, uint32_t> queue_numbers_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CALLS_CALL_RECORDS_H_
