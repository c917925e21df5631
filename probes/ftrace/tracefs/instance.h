#ifndef TRACERD_PROBES_FTRACE_TRACEFS_INSTANCE_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_INSTANCE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "config/settings.h"
#include "probes/ftrace/tracefs/kernel_changes.h"
#include "probes/ftrace/tracefs/tracefs.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

// One set of kernel rings and its settings: a tracefs instance, or the top level. Destroying it
// leaves tracefs as it was found.
class Instance {
 public:
  // Creates instances/NAME. `proc` has the threads of the settings' processes.
  static Result<std::shared_ptr<Instance>> Create(Tracefs* tracefs, const std::string& name,
                                                  const KernelSettings& settings,
                                                  const Procfs& proc);
  // Uses one that exists, unless another tracer does. `directory` is empty for the top level.
  // `name` goes into the names of the events that are defined for it.
  static Result<std::shared_ptr<Instance>> Borrow(Tracefs* tracefs, const std::string& directory,
                                                  const std::string& name,
                                                  const KernelSettings& settings,
                                                  const Procfs& proc);

  Instance(Tracefs* tracefs, std::string directory, std::string name, KernelSettings settings,
           bool is_borrowed);
  ~Instance();

  // These count references.
  Status Enable(const EventName& event);
  void Disable(const EventName& event);
  // Nothing is recorded before the first call.
  Status SetTracing(bool is_on);

  // Both return the kernel's name for the new event, which lasts as long as the instance.
  // `definition` is a function and what to fetch there.
  Result<EventName> DefineKprobe(bool on_return, const std::string& definition);
  Result<EventName> DefineThrottledRss(uint64_t step);

  // False for markers and trace_printk's records where only the top level gets them.
  bool Receives(const EventName& event) const;
  // What the user should know of this place.
  std::vector<std::string> Notes(bool wants_markers) const;
  // Empty, or with a final slash.
  const std::string& directory() const { return directory_; }
  const KernelSettings& settings() const { return settings_; }
  const std::string& clock() const { return clock_; }

 private:
  Status Configure(const Procfs& proc);
  Status ConfigureRings();
  Status ConfigureClock();
  Status ReadClock();
  Status ConfigureOptions();
  Status ConfigureThreads(const Procfs& proc);
  Status ConfigureFunctionGraph(const FunctionGraphSettings& graph);
  Status ApplyFilters(const EventName& event);
  Status AddStackTrigger();
  Status Set(const std::string& file, const std::string& value);
  std::string SwitchOf(const EventName& event) const;
  std::string EventPrefix() const;

  Tracefs* const tracefs_;
  const std::string directory_;
  const std::string name_;
  const KernelSettings settings_;
  const bool is_borrowed_;
  std::string clock_;
  bool has_stack_trigger_ = false;
  // Keeps other tracerds from borrowing the instance, and from removing it as stale.
  UniqueFd claim_;
  std::unique_ptr<KernelChanges> changes_;
  // These two are by switch, which events can share.
  std::map<std::string, int> references_;
  // What it read before it was first turned on.
  std::map<std::string, std::string> switch_before_;
  std::map<std::string, EventName> defined_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_INSTANCE_H_
