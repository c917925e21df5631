#include "probes/persistent/boot_saver.h"

#include <malloc.h>

#include <sstream>

#include "base/clock.h"
#include "base/worker.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/persistent/ring_store.h"
#include "probes/procfs/kallsyms.h"
#include "probes/procfs/system_info.h"

namespace tracerd {
namespace {

using persistent::SavedBoot;

// The file `boot` goes last: it says that the others are there.
Status SaveSymbolsAndBoot(const Tracefs& tracefs, const std::string& directory, SavedBoot boot) {
  boot.set_symbols_read_at(BootNanos());
  std::ostringstream symbols;
  // If they are hidden, the recording has warned of that.
  (void)ReadKallsyms("/proc", [&](std::istream& file) { symbols << file.rdbuf(); });
  RETURN_IF_ERROR(SaveFile(directory, "kallsyms", symbols.view()));
  RETURN_IF_ERROR(
      SaveFile(directory, "printk_formats", tracefs.Read("printk_formats").value_or("")));
  boot.clear_head();
  for (const WireWriter& packet : {SystemInfoPacket(), HostPacket(Procfs()), ClockSnapshotPacket()})
    boot.add_head(packet.bytes());
  return WriteSavedBoot(directory, boot);
}

Status Arm(const std::string& tracefs_root, const SavedBoot& events) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Tracefs> tracefs, OpenTracefs(tracefs_root));
  const RingStore store(kPersistentInstance);
  ASSIGN_OR_RETURN(const UniqueFd lock, store.Lock());
  ASSIGN_OR_RETURN(SavedBoot boot, BeginSavedBoot(*tracefs, kPersistentInstance, store.armed()));
  boot.MergeFrom(events);
  boot.set_boot_id(Procfs().BootId());
  ASSIGN_OR_RETURN(const std::string clocks,
                   tracefs->Read(DirectoryOfInstance(kPersistentInstance) + "trace_clock"));
  boot.set_is_on_local_clock(clocks.find("[local]") != std::string::npos);
  return SaveSymbolsAndBoot(*tracefs, store.armed(), std::move(boot));
}

Status Refresh(const std::string& tracefs_root, uint64_t module_removed_at) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Tracefs> tracefs, OpenTracefs(tracefs_root));
  const RingStore store(kPersistentInstance);
  ASSIGN_OR_RETURN(const UniqueFd lock, store.Lock());
  ASSIGN_OR_RETURN(SavedBoot boot, ReadSavedBoot(store.armed()));
  // The new symbols must not pass for those of the time before, even if the crash comes now.
  boot.set_module_removed_at(module_removed_at);
  RETURN_IF_ERROR(WriteSavedBoot(store.armed(), boot));
  return SaveSymbolsAndBoot(*tracefs, store.armed(), std::move(boot));
}

class BootSaver : public DataSource {
 public:
  BootSaver(const SourceContext& context, FtraceSource* kernel)
      : service_(context.service),
        kernel_(kernel),
        tracefs_root_(kernel->tracefs().root()),
        worker_(context.loop) {}

  void Prepare(const Done& done) override {
    // A module that has gone keeps its symbols until the next one comes.
    kernel_->OnEach({"module", "module_free"}, [this](uint64_t time, const RecordFields&) {
      module_removed_at_ = std::max(module_removed_at_, time);
    });
    kernel_->OnEach({"module", "module_load"},
                    [this](uint64_t, const RecordFields&) { has_new_module_ = true; });
    kernel_->AfterEachDrain([this](uint64_t) { RefreshIfOutdated(); });
    worker_.Run([root = tracefs_root_, events = DescribeEvents()] { return Arm(root, events); },
                done);
  }

  void Start(const Done& done) override {
    control::Setup setup;
    setup.set_persistent_ring(
        fmt::format("{}/{}", tracefs_root_, DirectoryOfInstance(kPersistentInstance)));
    // It shares the ring out among fewer CPUs, takes it for damaged, and clears it.
    if (Procfs().Read("/sys/kernel/kexec_crash_loaded").starts_with('1'))
      setup.add_warning(
          "kdump is loaded. Its kernel erases the ring, unless trace_instance= is left out of its "
          "command line");
    service_->Remark(setup);
    // No event has told of those that came while the other sources were set up.
    has_new_module_ |= Procfs().Read("/proc/modules").size() != modules_at_first_.size();
    done({});
  }

  bool has_data() const override { return false; }

 private:
  SavedBoot DescribeEvents() const {
    SavedBoot boot;
    for (const auto& [event, format] : kernel_->persistent_formats()) {
      SavedBoot::Event* const saved = boot.add_event();
      saved->set_group(event.group);
      saved->set_name(event.name);
      saved->set_format(format);
      saved->set_definition(kernel_->recorded().at(event)->format.definition);
    }
    return boot;
  }

  void RefreshIfOutdated() {
    if (worker_.is_busy() || !std::exchange(has_new_module_, false)) return;
    worker_.Run([root = tracefs_root_, time = module_removed_at_] { return Refresh(root, time); },
                [this](const Status& saved) {
                  malloc_trim(0);
                  if (saved.ok() || std::exchange(has_warned_, true)) return;
                  service_->Warn("a new module's functions will have no names: " + saved.message());
                });
  }

  ServiceLink* const service_;
  FtraceSource* const kernel_;
  const std::string tracefs_root_;
  const std::string modules_at_first_ = Procfs().Read("/proc/modules");
  uint64_t module_removed_at_ = 0;
  bool has_new_module_ = false;
  bool has_warned_ = false;
  Worker worker_;
};

}  // namespace

std::unique_ptr<DataSource> MakeBootSaver(const SourceContext& context, FtraceSource* kernel) {
  if (!context.settings.is_persistent()) return nullptr;
  return std::make_unique<BootSaver>(context, kernel);
}

}  // namespace tracerd
