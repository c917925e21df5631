#ifndef TRACERD_PROBES_ATRACE_ATRACE_H_
#define TRACERD_PROBES_ATRACE_ATRACE_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/worker.h"
#include "config/settings.h"

namespace tracerd {

// Switches Android's app markers on and off, for the union of the recordings that want them. It
// runs the device's `atrace` on a worker.
class Atrace {
 public:
  explicit Atrace(EventLoop* loop) : worker_(loop) {}

  // `user` is any address that stands for one recording. After an error it needs no Forget.
  void Add(const void* user, const FtraceSettings& settings,
           const std::function<void(Status)>& then);
  // The device is not told, since its tags may be another tracer's by now.
  void Forget(const void* user) { wishes_.erase(user); }
  // Tells it of those that are left.
  void Update();
  // Calls back when the device has been told of all changes so far.
  void WhenDone(Callback then) { worker_.WhenDone(std::move(then)); }

 private:
  struct Wish {
    std::vector<std::string> categories;
    std::vector<std::string> apps;
  };

  // What brings the device in line with the wishes as they are now.
  std::function<Status()> MakeUpdate() const;

  std::map<const void*, Wish> wishes_;
  Worker worker_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_ATRACE_ATRACE_H_
