#include "probes/procfs/ring_meter.h"

#include "base/files.h"
#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

constexpr int kReadingsAfterChange = 4;

std::vector<std::string> ListOurs(const std::string& directory) {
  std::vector<std::string> names = ListDirectory(directory).value_or({});
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("tracerd-"); });
  return names;
}

int64_t Measure(const std::string& directory, const std::vector<std::string>& names) {
  int64_t kibibytes = 0;
  for (const std::string& name : names)
    kibibytes += LeadingNumber(ReadFile(directory + name + "/buffer_total_size_kb").value_or(""));
  return kibibytes << 10;
}

}  // namespace

RingMeter::RingMeter(EventLoop* loop, const std::string& tracefs)
    : directory_(tracefs + "/instances/"),
      names_(ListOurs(directory_)),
      size_(Measure(directory_, names_)),
      worker_(loop) {}

int64_t RingMeter::Size() {
  const std::vector<std::string> names = ListOurs(directory_);
  // One that is going must not be opened, since the kernel then refuses to remove it.
  if (std::exchange(names_, names) != names) {
    readings_owed_ = kReadingsAfterChange;
  } else if (readings_owed_ > 0 && !worker_.is_busy()) {
    --readings_owed_;
    worker_.Run([directory = directory_, names] { return Measure(directory, names); },
                [this](int64_t size) { size_ = size; });
  }
  return size_;
}

}  // namespace tracerd
