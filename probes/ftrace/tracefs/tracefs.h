#ifndef TRACERD_PROBES_FTRACE_TRACEFS_TRACEFS_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_TRACEFS_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "formats/encode/event_name.h"
#include "formats/event_format.h"

namespace tracerd {

// The one way to the kernel's tracing files. Paths count from the mount point. Any thread may
// call it.
class Tracefs {
 public:
  virtual ~Tracefs() = default;

  virtual const std::string& root() const = 0;
  // False for a dump, which is never written.
  virtual bool is_live() const = 0;
  // Whether it is the running kernel of an Android device.
  virtual bool is_android() const = 0;
  // Where the same kernel's `kallsyms` and `modules` are.
  virtual std::string proc_directory() const = 0;
  // Where this user's undo logs are kept. It is made if need be.
  virtual Result<std::string> UndoDirectory() const = 0;

  virtual bool Exists(const std::string& path) const = 0;
  virtual Result<std::string> Read(const std::string& path) const = 0;
  virtual Result<std::vector<std::string>> List(const std::string& path) const = 0;
  // For reading, without blocking.
  virtual Result<UniqueFd> Open(const std::string& path) const = 0;
  // Held until the descriptor is closed. EWOULDBLOCK if another process holds it.
  virtual Result<UniqueFd> Lock(const std::string& path) = 0;

  // Replacing the content of a list, such as kprobe_events, empties it first.
  virtual Status Replace(const std::string& path, std::string_view text) = 0;
  virtual Status Append(const std::string& path, std::string_view text) = 0;
  virtual Status MakeDirectory(const std::string& path) = 0;
  virtual Status RemoveDirectory(const std::string& path) = 0;
};

// A mount point or a dump. An empty `directory` stands for the usual mount points.
Result<std::unique_ptr<Tracefs>> OpenTracefs(const std::string& directory);

// With its final slash.
std::string DirectoryOfInstance(std::string_view name);
// Whether a boot argument has put the instance's ring into memory that outlives a reboot.
bool IsBootMapped(const Tracefs& tracefs, const std::string& instance_directory);

// The numbers of the per_cpu directories, in order.
Result<std::vector<uint32_t>> ListCpus(const Tracefs& tracefs,
                                       const std::string& instance_directory);

Result<PageLayout> ReadPageLayout(const Tracefs& tracefs, const std::string& directory);
Result<EventFormat> ReadEventFormat(const Tracefs& tracefs, const EventName& event,
                                    uint32_t long_size);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_TRACEFS_H_
