#include "probes/stacks/perf_rings.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>

namespace tracerd {
namespace {

Status ExplainRefusal() {
  if (errno == EACCES || errno == EPERM) {
    return Error(
        "perf events take CAP_PERFMON, and CAP_SYS_ADMIN if kernel.perf_event_paranoid is above 2");
  }
  if (errno == ENOSYS) return Error("this kernel has no perf events");
  if (errno == ENOENT || errno == EOPNOTSUPP) return Error("this machine cannot sample that");
  return ErrnoError("the kernel refuses the perf event");
}

}  // namespace

PerfRings::PerfRings(size_t ring_size, std::vector<uint32_t> cpus)
    : ring_size_(std::bit_ceil(std::max<size_t>(ring_size, getpagesize()))),
      cpus_(std::move(cpus)) {
  if (!cpus_.empty()) return;
  for (uint32_t cpu = 0; cpu < static_cast<uint32_t>(sysconf(_SC_NPROCESSORS_CONF)); ++cpu)
    cpus_.push_back(cpu);
}

Status PerfRings::Add(perf_event_attr attributes, const std::string& filter) {
  attributes.size = sizeof(attributes);
  attributes.disabled = 1;
  attributes.watermark = 1;
  attributes.wakeup_watermark = ring_size_ / 8;
  for (const uint32_t cpu : cpus_) RETURN_IF_ERROR(AddOnCpu(attributes, filter, cpu));
  return rings_.empty() ? Error("none of its CPUs is online") : Status();
}

Status PerfRings::AddOnCpu(const perf_event_attr& attributes, const std::string& filter,
                           uint32_t cpu) {
  constexpr int kEveryTask = -1;
  constexpr int kNoGroup = -1;
  UniqueFd event(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, kEveryTask, cpu, kNoGroup, PERF_FLAG_FD_CLOEXEC)));
  const bool is_offline = !event.valid() && errno == ENODEV;
  if (!event.valid()) return is_offline ? Status() : ExplainRefusal();
  if (!filter.empty() && ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) != 0)
    return Error("the kernel refuses the filter \"{}\"", filter);
  if (const auto ring = rings_.find(cpu); ring != rings_.end()) {
    if (ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring->second.fd) != 0)
      return ErrnoError("cannot share a perf ring");
  } else {
    ASSIGN_OR_RETURN(Mapping memory,
                     Mapping::Create(getpagesize() + ring_size_, PROT_READ | PROT_WRITE, MAP_SHARED,
                                     event.get(), "a perf ring"));
    rings_[cpu] = {event.get(), std::move(memory)};
  }
  events_.push_back(std::move(event));
  return {};
}

void PerfRings::SetEnabled(bool is_enabled) const {
  for (const UniqueFd& event : events_)
    ioctl(event.get(), is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

std::vector<Watch> PerfRings::WatchRings(EventLoop* loop, const Callback& on_filling) const {
  std::vector<Watch> watches;
  for (const auto& [cpu, ring] : rings_)
    watches.emplace_back(Watch::Readable(loop, ring.fd, on_filling)).Start();
  return watches;
}

uint64_t PerfRings::Read(const OnRecord& on_record) {
  uint64_t lost = 0;
  for (const auto& [cpu, ring] : rings_) lost += ReadRing(cpu, ring, on_record);
  return lost;
}

uint64_t PerfRings::ReadRing(uint32_t cpu, const Ring& ring, const OnRecord& on_record) {
  auto* const control = reinterpret_cast<perf_event_mmap_page*>(ring.memory.data());
  const std::string_view data(ring.memory.data() + getpagesize(), ring_size_);
  const uint64_t head = std::atomic_ref(control->data_head).load(std::memory_order_acquire);
  uint64_t lost = 0;
  for (uint64_t tail = control->data_tail; tail < head;) {
    perf_event_header header{};
    std::memcpy(&header, &data[tail % ring_size_], sizeof(header));
    if (header.size < sizeof(header)) break;
    std::string_view record = data.substr(tail % ring_size_, header.size);
    if (record.size() < header.size)
      record = joined_.assign(record).append(data.substr(0, header.size - record.size()));
    PerfFields fields(record.substr(sizeof(header)));
    if (header.type == PERF_RECORD_LOST) {
      fields.Take<uint64_t>();  // The event's ID.
      lost += fields.Take<uint64_t>();
    } else {
      on_record(cpu, header, fields);
    }
    tail += header.size;
    std::atomic_ref(control->data_tail).store(tail, std::memory_order_release);
  }
  return lost;
}

}  // namespace tracerd
