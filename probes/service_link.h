#ifndef TRACERD_PROBES_SERVICE_LINK_H_
#define TRACERD_PROBES_SERVICE_LINK_H_

#include <string>

#include "protos/control.pb.h"

namespace tracerd {

// What a data source can tell the service about its recording, beside packets.
class ServiceLink {
 public:
  virtual ~ServiceLink() = default;

  // Adds to what the user is told. Before the start, it waits to go with that.
  virtual void Remark(const control::Setup& remarks) = 0;
  virtual void Fire(const std::string& trigger) = 0;
  // Those that the sink has counted.
  virtual void ReportLosses() = 0;
  // Ends the recording, since nothing more will come.
  virtual void OnExhausted() = 0;

  // For the summary.
  void Note(const std::string& sentence) {
    control::Setup remarks;
    remarks.add_note(sentence);
    Remark(remarks);
  }

  // It is said at once.
  void Warn(const std::string& sentence) {
    control::Setup remarks;
    remarks.add_warning(sentence);
    Remark(remarks);
  }
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_SERVICE_LINK_H_
