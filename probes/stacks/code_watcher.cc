#include "probes/stacks/code_watcher.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

constexpr size_t kRingSize = 512 << 10;
// A stack that has waited for longer may find its process forgotten.
constexpr uint64_t kSweepPeriodMs = 8000;

struct ScannedProcess {
  int32_t pid = 0;
  int32_t parent = 0;
  // Only the lines of code.
  std::string maps;
};

std::string ReadCodeMaps(const Procfs& proc, int32_t pid) {
  const std::string maps = proc.ReadMaps(pid);
  std::string code;
  for (const std::string_view line : Split(maps, "\n")) {
    if (line.substr(line.find(' ') + 1, 4).find('x') != line.npos) code.append(line) += '\n';
  }
  return code;
}

std::vector<ScannedProcess> ScanProcesses() {
  const Procfs proc;
  std::vector<ScannedProcess> processes;
  for (const int32_t pid : proc.ListProcesses()) {
    const int64_t parent = LeadingNumber(ValueOf(proc.ReadTaskFile(pid, "status"), "PPid"));
    processes.push_back({pid, static_cast<int32_t>(parent), ReadCodeMaps(proc, pid)});
  }
  return processes;
}

Result<std::shared_ptr<PerfRings>> OpenRings() {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
  // Each record then ends with its time.
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_BOOTTIME;
  attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
  auto rings = std::make_shared<PerfRings>(kRingSize, std::vector<uint32_t>());
  RETURN_IF_ERROR(rings->Add(attributes));
  rings->SetEnabled(true);
  return rings;
}

MemoryMap TakeMap(PerfFields fields) {
  MemoryMap map;
  map.start = fields.Take<uint64_t>();
  map.end = map.start + fields.Take<uint64_t>();
  map.offset = fields.Take<uint64_t>();
  const auto major_number = fields.Take<uint32_t>();
  map.device = makedev(major_number, fields.Take<uint32_t>());
  map.inode = fields.Take<uint64_t>();
  // The inode's generation, the protection and the flags.
  fields.Bytes(sizeof(uint64_t) + 2 * sizeof(uint32_t));
  map.path = fields.rest().substr(0, fields.rest().find('\0'));
  return map;
}

}  // namespace

Status CodeWatcher::Try() { return OpenRings().status(); }

CodeWatcher::CodeWatcher(EventLoop* loop)
    : loop_(loop), worker_(loop), sweep_timer_(Watch::Timer(loop, [this] { Sweep(); })) {}

void CodeWatcher::Open(const DataSource::Done& done) {
  worker_.Run(OpenRings, [this, done](Result<std::shared_ptr<PerfRings>> rings) {
    if (!rings.ok()) return done(rings.status());
    rings_ = *std::move(rings);
    filling_ = rings_->WatchRings(loop_, [this] { CatchUp(); });
    sweep_timer_.StartInStep(kSweepPeriodMs);
    Scan([done] { done({}); });
  });
}

// What happens meanwhile is applied afterwards, and so is never undone by an older reading.
void CodeWatcher::Scan(const Callback& then) {
  is_scanning_ = true;
  worker_.Run(ScanProcesses, [this, then](const std::vector<ScannedProcess>& processes) {
    for (const ScannedProcess& process : processes) {
      if (!process.maps.empty())
        maps_.Describe(process.pid, process.parent, ParseMemoryMaps(process.maps));
    }
    is_scanning_ = false;
    CatchUp();
    then();
  });
}

void CodeWatcher::CatchUp() {
  // A scan can be stuck on one process for long.
  constexpr size_t kMostWaiting = 100'000;
  const uint64_t now = BootNanos();
  has_lost_records_ |=
      0 != rings_->Read([&](uint32_t, const perf_event_header& header, PerfFields fields) {
        const std::string_view bytes = fields.rest();
        if (bytes.size() < sizeof(uint64_t) || header.type == PERF_RECORD_EXIT) return;
        const auto time = LoadUnaligned<uint64_t>(&bytes[bytes.size() - sizeof(uint64_t)]);
        waiting_.push_back({time, header, std::string(bytes)});
      });
  if (is_scanning_ && waiting_.size() < kMostWaiting) return;
  std::ranges::stable_sort(waiting_, {}, &Record::time);
  const auto end = std::ranges::lower_bound(waiting_, now, {}, &Record::time);
  std::for_each(waiting_.begin(), end, [this](const Record& record) { Apply(record); });
  waiting_.erase(waiting_.begin(), end);
}

void CodeWatcher::Apply(const Record& record) {
  PerfFields fields(record.bytes);
  const auto pid = fields.Take<int32_t>();
  // A fork's record has the parent there, and the others have the thread.
  const auto other = fields.Take<int32_t>();
  if (record.header.type == PERF_RECORD_MMAP2) {
    maps_.Map(record.time, pid, TakeMap(fields));
  } else if (record.header.type == PERF_RECORD_FORK && pid != other) {
    maps_.Fork(record.time, other, pid);
  } else if (record.header.type == PERF_RECORD_COMM &&
             (record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    maps_.Exec(record.time, pid);
  }
}

void CodeWatcher::Sweep() {
  if (worker_.is_busy()) return;
  CatchUp();
  for (const int32_t pid : std::exchange(ended_, {})) maps_.Forget(pid, swept_at_);
  maps_.ForgetEarlierPrograms(swept_at_);
  swept_at_ = BootNanos();
  const auto find_ended = [pids = maps_.ListProcesses()] {
    std::vector<int32_t> ended = pids;
    std::erase_if(ended, [](int32_t pid) { return kill(pid, 0) == 0 || errno != ESRCH; });
    return ended;
  };
  worker_.Run(find_ended, [this](std::vector<int32_t> pids) { ended_ = std::move(pids); });
  if (std::exchange(has_lost_records_, false)) Scan([] {});
}

}  // namespace tracerd
