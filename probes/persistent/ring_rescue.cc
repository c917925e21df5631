#include "probes/persistent/ring_rescue.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "base/files.h"
#include "probes/ftrace/tracefs/event_selection.h"
#include "probes/ftrace/tracefs/other_tracers.h"
#include "probes/persistent/boot_arguments.h"
#include "probes/persistent/rescued_ring.h"
#include "probes/persistent/ring_store.h"
#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

// The file of one CPU's pages. Those that it has already are from a rescue that was killed.
class PagesFile {
 public:
  PagesFile(std::string path, size_t page_size) : path_(std::move(path)), page_size_(page_size) {}
  PagesFile(const PagesFile&) = delete;
  PagesFile& operator=(const PagesFile&) = delete;
  // After a failure, the room that was taken may be all that the disk had.
  ~PagesFile() { std::ignore = GiveBackRoom(); }

  Status MakeRoom(uint64_t ring_size) {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
    ASSIGN_OR_RETURN(UniqueFd file, OpenFile(path_, O_RDWR | O_CREAT, 0600));
    ASSIGN_OR_RETURN(const std::string earlier, ReadToEnd(file.get(), path_));
    const size_t used = earlier.find_last_not_of('\0') + 1;
    size_ = (used + page_size_ - 1) / page_size_ * page_size_;
    // The ring's size leaves out the pages' headers, and the reader's page.
    room_ = size_ + ring_size + ring_size / 16 + 4 * page_size_;
    fd_ = std::move(file);
    if (const int error = posix_fallocate(fd_.get(), 0, static_cast<off_t>(room_)))
      return Status::FromErrno("cannot make room in " + path_, error);
    lseek(fd_.get(), static_cast<off_t>(size_), SEEK_SET);
    return {};
  }

  Status Fill(int ring) {
    std::string page(page_size_, '\0');
    while (size_ < room_) {
      const ssize_t size = read(ring, page.data(), page.size());
      // A CPU that has not been online in this boot has no ring.
      if (size == 0 || (size < 0 && (errno == EAGAIN || errno == ENODEV))) break;
      if (size < 0 && errno == EINTR) continue;
      if (size < 0) return ErrnoError("cannot read the ring for {}", path_);
      RETURN_IF_ERROR(WriteAll(fd_.get(), page, path_));
      size_ += page.size();
    }
    return GiveBackRoom() ? Status() : ErrnoError("cannot write {}", path_);
  }

 private:
  bool GiveBackRoom() const { return ftruncate(fd_.get(), static_cast<off_t>(size_)) == 0; }

  const std::string path_;
  const size_t page_size_;
  UniqueFd fd_;
  uint64_t size_ = 0;
  uint64_t room_ = 0;
};

Status MovePages(const Tracefs& tracefs, const std::string& place, const std::string& directory) {
  ASSIGN_OR_RETURN(const PageLayout layout, ReadPageLayout(tracefs, place));
  ASSIGN_OR_RETURN(const std::string size_kb, tracefs.Read(place + "buffer_size_kb"));
  ASSIGN_OR_RETURN(const std::vector<uint32_t> cpus, ListCpus(tracefs, place));
  // A page that has been read is gone, so a full disk must show before the first is.
  std::map<uint32_t, PagesFile> files;
  for (const uint32_t cpu : cpus) {
    PagesFile& file =
        files.try_emplace(cpu, directory + "/" + PagesFileOf(cpu), layout.page_size).first->second;
    RETURN_IF_ERROR(file.MakeRoom(LeadingNumber(size_kb) << 10));
  }
  for (auto& [cpu, file] : files) {
    ASSIGN_OR_RETURN(const UniqueFd ring, tracefs.Open(place + PagesFileOf(cpu)));
    RETURN_IF_ERROR(file.Fill(ring.get()));
  }
  // One wait for the disk, however many CPUs there are.
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenFile(directory, O_RDONLY | O_DIRECTORY));
  return syncfs(folder.get()) == 0 ? Status() : ErrnoError("cannot sync {}", directory);
}

// For a ring that something else has written, they are the best that there is.
Status TakePresentFormats(const Tracefs& tracefs, const std::string& directory,
                          persistent::SavedBoot boot) {
  ASSIGN_OR_RETURN(const std::vector<EventName> events, MatchEvents(tracefs, "*/*"));
  boot.clear_boot_id();
  boot.clear_head();
  boot.clear_event();
  for (const EventName& event : events) {
    persistent::SavedBoot::Event* const saved = boot.add_event();
    saved->set_group(event.group);
    saved->set_name(event.name);
    saved->set_format(tracefs.Read(event.Directory() + "/format").value_or(""));
  }
  for (const char* name : {"/kallsyms", "/printk_formats"}) unlink((directory + name).c_str());
  return WriteSavedBoot(directory, boot);
}

Status NoteWhatItHolds(const Tracefs& tracefs, const std::string& directory) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RescuedRing> ring, RescuedRing::Load(directory));
  persistent::SavedBoot boot = ring->boot();
  if (!boot.boot_id().empty() && !ring->is_empty() && !ring->FitsItsFormats())
    return TakePresentFormats(tracefs, directory, std::move(boot));
  boot.set_has_crashed(ring->ending().is_crash());
  return WriteSavedBoot(directory, boot);
}

enum class RingHolds { kNothingToRescue, kOwnRecording, kAnothersRecording };

RingHolds LookAtRing(const Tracefs& tracefs, const std::string& place, const RingStore& store) {
  // Whoever uses it now has erased it.
  if (FindOtherUse(tracefs, place)) return RingHolds::kNothingToRescue;
  if (const Result<persistent::SavedBoot> armed = ReadSavedBoot(store.armed()); armed.ok())
    return armed->boot_id() == Procfs().BootId() ? RingHolds::kNothingToRescue
                                                 : RingHolds::kOwnRecording;
  // On 6.12 the file has only distances between two boots' addresses.
  const bool is_of_this_boot =
      tracefs.Read(place + "last_boot_info").value_or("").starts_with("# Current");
  return HasUnreadEvents(tracefs, place) && !is_of_this_boot ? RingHolds::kAnothersRecording
                                                             : RingHolds::kNothingToRescue;
}

}  // namespace

Status ExplainMissingFormats() {
  return Error(
      "there are no saved formats for this ring: something else wrote it, or they were removed. If "
      "this same kernel wrote it, the data source linux.frozen_ftrace reads it");
}

Status RescueRing(Tracefs* tracefs, const std::string& instance, WhoseRing whose) {
  const std::string place = DirectoryOfInstance(instance);
  const RingStore store(instance);
  ASSIGN_OR_RETURN(const UniqueFd store_lock, store.Lock());
  const RingHolds content = LookAtRing(*tracefs, place, store);
  if (content == RingHolds::kNothingToRescue) return {};
  ASSIGN_OR_RETURN(const UniqueFd claim, tracefs->Lock(place + "tracing_on"));
  if (content == RingHolds::kAnothersRecording) {
    if (whose == WhoseRing::kOwn) return ExplainMissingFormats();
    ASSIGN_OR_RETURN(persistent::SavedBoot boot, BeginSavedBoot(*tracefs, instance, store.armed()));
    RETURN_IF_ERROR(TakePresentFormats(*tracefs, store.armed(), std::move(boot)));
  }
  RETURN_IF_ERROR(MovePages(*tracefs, place, store.armed()));
  RETURN_IF_ERROR(NoteWhatItHolds(*tracefs, store.armed()));
  RETURN_IF_ERROR(store.MarkRescued());
  // After one more reboot, the kernel would give out again what has been read.
  return tracefs->Replace(place + "trace", "");
}

Result<std::string> FindLastRing(Tracefs* tracefs, const std::string& instance, WhoseRing whose) {
  const bool has_ring = IsBootMapped(*tracefs, DirectoryOfInstance(instance));
  if (has_ring) RETURN_IF_ERROR(RescueRing(tracefs, instance, whose));
  const std::vector<std::string> rescued = RingStore(instance).ListRescued();
  if (!rescued.empty()) return rescued.front();
  if (!has_ring) return Status(ExplainMissingRing(Procfs(), instance));
  return Error(
      "the ring \"{}\" has nothing of an earlier boot. `tracerd --persistent` records into it",
      instance);
}

}  // namespace tracerd
