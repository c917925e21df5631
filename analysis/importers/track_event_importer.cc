// Perfetto's convention for a driver's events: the names of the fields say what an event becomes.
// `track_event_type` with `slice_name` makes slices, and `counter_value` a counter. `track_name`
// names the track, and a field that starts with `scope_` says whose it is.

#include <fmt/core.h>

#include <span>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

constexpr uint16_t kNoField = EventLayout::kNoField;

// Where one type of event has those fields.
struct Places {
  explicit Places(const EventLayout& layout) {
    for (size_t i = 0; i < layout.format.fields.size(); ++i) {
      const FieldFormat& field = layout.format.fields[i];
      const auto place = static_cast<uint16_t>(i);
      if (field.kind == FieldKind::kString || field.meaning == FieldMeaning::kStringPointer) {
        if (field.name == "slice_name") slice_name = place;
        if (field.name == "track_name") track_name = place;
      } else if (field.kind == FieldKind::kInteger) {
        if (field.name == "track_event_type") type = place;
        if (field.name == "counter_value") value = place;
        if (field.name.starts_with("scope_")) scope = place;
      }
    }
  }

  bool makes_slices() const { return type != kNoField && slice_name != kNoField; }

  uint16_t type = kNoField;
  uint16_t slice_name = kNoField;
  uint16_t track_name = kNoField;
  uint16_t value = kNoField;
  uint16_t scope = kNoField;
};

class TrackEventImporter : public Importer {
 public:
  explicit TrackEventImporter(ImportContext* context)
      : trace_(context->trace), tasks_(context->tasks), tracks_(context->tracks) {
    context->OnLayout([this](const EventLayout& layout) -> ImportContext::EventHandler {
      const Places places(layout);
      if (!places.makes_slices() && places.value == kNoField) return nullptr;
      return [this, places](const Event& event, const DecodedEvent& decoded) {
        Import(event, places, decoded.fields);
      };
    });
  }

 private:
  uint32_t TrackOf(const Event& event, const Places& places, std::span<const FieldValue> fields) {
    const EventFormat& format = event.layout->format;
    TrackDescription track{.name = places.track_name == kNoField ? format.name
                                                                 : fields[places.track_name].bytes};
    track.dimensions = {{"tracepoint", ArgValue::String(trace_.strings.Intern(format.name))},
                        {"name", ArgValue::String(trace_.strings.Intern(track.name))}};
    std::string_view scope = "thread";
    track.owner = Owner::Thread(event.utid);
    if (places.scope != kNoField) {
      const int64_t id = Field(&fields[places.scope]).number();
      if (format.fields[places.scope].name == "scope_tgid") {
        scope = "process";
        track.owner = Owner::Process(tasks_.Process(id));
      } else if (format.fields[places.scope].name == "scope_cpu") {
        scope = "cpu";
        track.owner = Owner::Cpu(id);
      } else {
        scope = "custom";
        track.owner = {};
        track.dimensions.emplace_back("scope", ArgValue::Int(id));
      }
    }
    const std::string type =
        fmt::format("kernel_trackevent_{}_{}", scope, places.makes_slices() ? "slice" : "counter");
    track.type = type;
    return places.makes_slices() ? tracks_.SliceTrack(track) : tracks_.CounterTrack(track);
  }

  void Import(const Event& event, const Places& places, std::span<const FieldValue> fields) {
    const uint32_t track = TrackOf(event, places, fields);
    if (!places.makes_slices())
      return tracks_.Count(event, track, Field(&fields[places.value]).number());
    const uint64_t type = fields[places.type].integer;
    if (type == 'B') {
      tracks_.Begin(event, track, fields[places.slice_name].bytes);
    } else if (type == 'I') {
      tracks_.Mark(event, track, fields[places.slice_name].bytes);
    } else if (type == 'E') {
      tracks_.End(event.ts, track);
    } else {
      ++trace_.stats.Counter("kernel_trackevent_format_error", Stats::Severity::kInfo,
                             "events whose track_event_type is none of B, E and I");
    }
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  TrackTracker& tracks_;
};

}  // namespace

std::unique_ptr<Importer> MakeTrackEventImporter(ImportContext* context) {
  return std::make_unique<TrackEventImporter>(context);
}

}  // namespace tracerd
