#ifndef TRACERD_DAEMON_OUTPUT_RECORD_DESTINATION_H_
#define TRACERD_DAEMON_OUTPUT_RECORD_DESTINATION_H_

#include <cstdint>

#include "protos/loss_tally.h"
#include "protos/wire_writer.h"
#include "transport/record.h"

namespace tracerd {

// Where a recording's records go: to its buffers and files, or into the ring that outlives a crash.
class RecordDestination {
 public:
  virtual ~RecordDestination() = default;

  // The packet must last until EndBatch.
  virtual void Accept(const Record& record) = 0;
  virtual void EndBatch() = 0;
  // `fields` are those of a packet of the service's own, which all later data needs.
  virtual void AcceptOwnState(const WireWriter& fields) = 0;
  virtual void CountLoss(uint32_t cause, uint32_t cpu, LossCount count) = 0;
  // The next one describes everything anew.
  virtual void OnProbesReplaced() = 0;

  // Those that it has, or that are on their way there.
  virtual uint64_t events() const = 0;
  virtual uint64_t bytes() const = 0;
  virtual LossTally Losses() const = 0;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_RECORD_DESTINATION_H_
