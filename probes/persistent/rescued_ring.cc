#include "probes/persistent/rescued_ring.h"

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "base/strings.h"
#include "formats/ring_page.h"
#include "probes/persistent/journal_markers.h"
#include "probes/persistent/ring_clock.h"
#include "probes/persistent/ring_store.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace end_kind = fields::BootEnd::Kind;

// The boot clock, as ftrace reads it, can step back a little when the machine wakes.
constexpr uint64_t kClockJitter = kNanosPerSecond;
// No machine stays up for so long, and a page whose header was overwritten mostly says more.
constexpr uint64_t kLongestUptime = uint64_t{20} * 365 * 86'400 * kNanosPerSecond;

struct WalkedPage {
  std::vector<RescuedRecord> records;
  uint64_t first_time() const { return records.front().time; }
  uint64_t last_time() const { return records.back().time; }
};

// Empty if the page is torn. The kernel empties one that it finds so, and marks it as a loss.
std::optional<WalkedPage> Walk(const RingPage& page) {
  WalkedPage walked;
  uint64_t time = page.timestamp;
  const bool is_whole =
      WalkRecords(page.records, &time, [&](uint64_t when, std::string_view bytes) {
        walked.records.push_back({when, bytes});
      });
  if (!is_whole || page.is_corrupt || time > kLongestUptime) return std::nullopt;
  return walked;
}

// A page's header may be damaged and its records not. Its time is then out of line with the pages
// on both sides.
bool IsOutOfLine(const WalkedPage& page, uint64_t time_before, const WalkedPage* next) {
  if (page.first_time() + kClockJitter < time_before) return true;
  return next != nullptr && next->first_time() >= time_before &&
         page.last_time() > next->first_time() + kClockJitter;
}

bool Fits(const EventFormat& format, std::string_view record) {
  // The kernel pads a record, and some structures end in a field of no size.
  constexpr size_t kMostPadding = 16;
  size_t fixed_size = 0;
  bool is_fixed = format.unreadable_fields.empty();
  for (const auto* const list : {&format.common_fields, &format.fields}) {
    for (const FieldFormat& field : *list) {
      // A stack has room for only as many frames as it had.
      const bool may_be_cut = field.kind == FieldKind::kArray;
      fixed_size = std::max<size_t>(fixed_size, field.offset + (may_be_cut ? 0 : field.size));
      is_fixed &= field.storage == FieldStorage::kInline && !may_be_cut;
    }
  }
  return record.size() >= fixed_size && (!is_fixed || record.size() < fixed_size + kMostPadding);
}

}  // namespace

// Sorts the records of one CPU's pages into events, the journal, and damage.
class RescuedRing::PageReader {
 public:
  PageReader(RescuedRing* ring, JournalDecoder* journal, RescuedCpu* cpu)
      : ring_(ring),
        journal_(journal),
        cpu_(cpu),
        raw_marker_(ParseEventFormat(ring->boot_.raw_marker_format(), ring->layout_.long_size)
                        .value_or({})) {}

  void Read(std::string_view bytes) {
    const PageLayout& layout = ring_->layout_;
    // A torn page has no records here.
    std::vector<WalkedPage> pages;
    for (size_t start = 0; start < bytes.size(); start += layout.page_size) {
      const RingPage page = ParseRingPage(bytes.substr(start, layout.page_size), layout);
      std::optional<WalkedPage> walked = Walk(page);
      if (!walked || (page.follows_loss && !pages.empty())) pages.emplace_back();
      if (walked && !walked->records.empty()) pages.push_back(*std::move(walked));
    }
    for (size_t i = 0; i < pages.size(); ++i) {
      const bool has_next = i + 1 < pages.size() && !pages[i + 1].records.empty();
      Take(pages[i], has_next ? &pages[i + 1] : nullptr);
    }
    // The next boot does not know what was overwritten. A ring that is full has wrapped.
    const uint64_t room = ring_->boot_.ring_size() / (layout.page_size - layout.data_offset);
    if (pages.size() + 1 >= room && first_time_) cpu_->wrapped_at = first_time_;
    ring_->last_time_ = std::max(ring_->last_time_, time_);
  }

 private:
  void Take(const WalkedPage& page, const WalkedPage* next) {
    if (page.records.empty() || IsOutOfLine(page, time_, next)) {
      ++cpu_->torn_pages;
      follows_loss_ = true;
      return;
    }
    if (!first_time_) first_time_ = page.first_time();
    time_ = page.last_time();
    for (const RescuedRecord& record : page.records) Take(record);
  }

  void Take(const RescuedRecord& record) {
    const auto id = LoadUnaligned<uint16_t>(record.bytes.data());
    const FieldFormat* const marker = id == raw_marker_.id ? raw_marker_.FindField("id") : nullptr;
    if (marker != nullptr && marker->offset < record.bytes.size() &&
        journal_->Add(record.bytes.substr(marker->offset), record.time)) {
      ring_->has_own_markers_ = true;
      if (journal_->IsStart(record.bytes.substr(marker->offset))) ring_->started_at_ = record.time;
      return;
    }
    const auto event = ring_->events_.find(id);
    if (event != ring_->events_.end() && Fits(event->second.format, record.bytes))
      return cpu_->records.push_back({record.time, record.bytes, std::exchange(follows_loss_, {})});
    // Markers reach the ring whether they were asked for or not.
    if (marker != nullptr) return;
    ++cpu_->misfits;
    follows_loss_ = true;
  }

  RescuedRing* const ring_;
  JournalDecoder* const journal_;
  RescuedCpu* const cpu_;
  const EventFormat raw_marker_;
  std::optional<uint64_t> first_time_;
  uint64_t time_ = 0;
  bool follows_loss_ = false;
};

bool RingEnding::is_crash() const { return kind == end_kind::kPanic || kind == end_kind::kSilence; }

std::string PagesFileOf(uint32_t cpu) { return fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu); }

Result<std::unique_ptr<RescuedRing>> RescuedRing::Load(const std::string& directory) {
  ASSIGN_OR_RETURN(persistent::SavedBoot boot, ReadSavedBoot(directory));
  ASSIGN_OR_RETURN(const std::unique_ptr<Tracefs> files, OpenTracefs(directory));
  ASSIGN_OR_RETURN(const PageLayout layout, ReadPageLayout(*files, ""));
  std::map<uint32_t, std::string> pages;
  for (const uint32_t cpu : ListCpus(*files, "").value_or({})) {
    ASSIGN_OR_RETURN(pages[cpu], ReadFile(fmt::format("{}/{}", directory, PagesFileOf(cpu))));
  }
  return std::make_unique<RescuedRing>(std::move(boot), layout, std::move(pages));
}

RescuedRing::RescuedRing(persistent::SavedBoot boot, const PageLayout& layout,
                         std::map<uint32_t, std::string> pages)
    : boot_(std::move(boot)), layout_(layout), pages_(std::move(pages)) {
  for (const persistent::SavedBoot::Event& event : boot_.event()) {
    Result<EventFormat> format = ParseEventFormat(event.format(), layout.long_size);
    if (!format.ok()) continue;
    format->definition = event.definition();
    events_[format->id] = {{event.group(), event.name()}, *format, event.format()};
  }
  JournalDecoder journal(boot_.boot_id());
  for (const auto& [cpu, bytes] : pages_) PageReader(this, &journal, &cpus_[cpu]).Read(bytes);
  if (!boot_.boot_id().empty()) journal_ = journal.Decode();
  if (boot_.is_on_local_clock() && !is_empty()) MoveToBootClock(journal);
  ending_ = FindEnding(journal.has_stop());
}

void RescuedRing::MoveToBootClock(const JournalDecoder& decoder) {
  RingClock clock;
  for (const persistent::JournalEntry& entry : journal_)
    clock.AddReading(decoder.RingTimeOf(entry), entry.time());
  for (auto& [number, cpu] : cpus_) {
    for (RescuedRecord& record : cpu.records) record.time = clock.ToBootTime(record.time);
    if (cpu.wrapped_at) cpu.wrapped_at = clock.ToBootTime(*cpu.wrapped_at);
  }
  if (started_at_ != 0) started_at_ = clock.ToBootTime(started_at_);
  last_time_ = clock.ToBootTime(last_time_);
}

uint64_t RescuedRing::start_time() const {
  // A probes process that takes another's place erases the ring, and the journal goes on.
  const bool was_erased = !journal_.empty() && journal_.front().number() != 0;
  uint64_t time = was_erased ? started_at_ : 0;
  for (const auto& [number, cpu] : cpus_) time = std::max(time, cpu.wrapped_at.value_or(0));
  return time;
}

bool RescuedRing::FitsItsFormats() const {
  constexpr uint64_t kFittingForOneMisfit = 10;
  if (!boot_.boot_id().empty()) {
    if (has_own_markers_) return true;
    // Only a ring that has wrapped can have lost the recording's first marker.
    if (start_time() == 0) return false;
  }
  uint64_t fitting = 0;
  uint64_t misfits = 0;
  for (const auto& [number, cpu] : cpus_) {
    fitting += cpu.records.size();
    misfits += cpu.misfits;
  }
  return misfits * kFittingForOneMisfit <= fitting;
}

std::vector<const RescuedRecord*> RescuedRing::RecordsOf(uint32_t id) const {
  std::vector<const RescuedRecord*> found;
  for (const auto& [number, cpu] : cpus_) {
    for (const RescuedRecord& record : cpu.records) {
      if (LoadUnaligned<uint16_t>(record.bytes.data()) == id) found.push_back(&record);
    }
  }
  return found;
}

RingEnding RescuedRing::FindEnding(bool was_stopped) const {
  constexpr std::string_view kPanic = "Kernel panic - not syncing: ";
  constexpr std::string_view kFarewells[] = {"reboot: Restarting system", "reboot: Power down",
                                             "reboot: System halted", "reboot: Power off not",
                                             "kexec_core: Starting new kernel"};
  if (is_empty()) return {};
  if (was_stopped && !boot_.boot_id().empty()) return {end_kind::kStop, last_time_};
  RingEnding panic;
  RingEnding shutdown;
  ForEach("console", [&](uint64_t time, const RecordFields& fields) {
    const std::string_view line = Trim(fields.Text("msg"));
    // One panic can lead to another.
    if (line.starts_with(kPanic) && (panic.kind == 0 || time < panic.time))
      panic = {end_kind::kPanic, time, std::string(line.substr(kPanic.size()))};
    if (std::ranges::any_of(kFarewells, [&](auto start) { return line.starts_with(start); }))
      shutdown = {end_kind::kShutdown, time};
  });
  if (panic.kind != 0) return panic;
  // Another writer may just have switched its events off.
  if (shutdown.kind != 0 || boot_.boot_id().empty()) return shutdown;
  return {end_kind::kSilence, last_time_};
}

}  // namespace tracerd
