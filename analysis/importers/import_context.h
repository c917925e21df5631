// What importers work with, and how they ask for events.

#ifndef TRACERD_ANALYSIS_IMPORTERS_IMPORT_CONTEXT_H_
#define TRACERD_ANALYSIS_IMPORTERS_IMPORT_CONTEXT_H_

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/importers/cgroup_tracker.h"
#include "analysis/importers/stack_tracker.h"
#include "analysis/importers/task_tracker.h"
#include "analysis/importers/track_tracker.h"
#include "analysis/model/trace_model.h"
#include "protos/message_view.h"

namespace tracerd {

// One field of an event. One that the trace lacks is zero, or empty: see needed_fields.h.
class Field {
 public:
  explicit Field(const FieldValue* value) : value_(value) {}

  bool exists() const { return value_->kind != FieldValue::Kind::kMissing; }
  int64_t number() const { return static_cast<int64_t>(value_->integer); }
  std::string_view text() const { return value_->bytes; }
  const FieldValue& value() const { return *value_; }

 private:
  const FieldValue* value_;
};

struct Event : Moment {
  uint32_t cpu = 0;
  // The thread that was running.
  uint32_t utid = kNone;
  uint8_t flags = 0;
  const EventLayout* layout = nullptr;
};

// Turns one family of events into rows. Its constructor subscribes to them.
class Importer {
 public:
  virtual ~Importer() = default;
  // After the last event.
  virtual void Finish() {}
};

class ImportContext {
 public:
  using PacketHandler = std::function<void(int64_t ts, std::string_view message)>;
  using EventHandler = std::function<void(const Event&, const DecodedEvent&)>;

  // A ring that has wrapped starts later on a busy CPU than on a quiet one. Until the last has
  // started, the trace is not *covered*: what begins on one CPU may end unseen on another.
  enum class Coverage { kAlways, kUntilCovered, kOnceCovered };

  explicit ImportContext(TraceModel* model)
      : trace(*model), tasks(model), tracks(model), cgroups(model), stacks(model) {
    tasks.OnForgotten([this](Owner task) { tracks.Forget(task); });
  }

  // `handler(event, field...)` gets each event of that kernel name, in the order of time.
  template <size_t kCount, typename Handler>
  void On(std::string_view event, const char* const (&fields)[kCount], Handler handler) {
    Subscription subscription{{fields, fields + kCount},
                              [handler](const Event& happened, const Field* values) {
                                [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
                                  handler(happened, values[kIndex]...);
                                }
                                (std::make_index_sequence<kCount>());
                              }};
    subscription.coverage = coverage_;
    subscriptions_.emplace(event, std::move(subscription));
  }
  // For events that are known by more than a name. `choose` sees each type of event once, and
  // returns its handler, or null.
  void OnLayout(std::function<EventHandler(const EventLayout&)> choose) {
    layout_choosers_.emplace_back(std::move(choose), coverage_);
  }
  // Which events the subscriptions from now on get.
  void SetCoverage(Coverage coverage) { coverage_ = coverage; }

  // For a field of TracePacket, in the order of time with the events.
  void OnPacket(uint32_t field, PacketHandler handler) {
    packet_handlers_.emplace(field, std::move(handler));
  }
  // For each message in that field of a TracerdPacket.
  void OnOwnMessage(uint32_t field, const std::function<void(int64_t ts, MessageView)>& handler);
  // The same as OnPacket, but before any event and in the order of the file.
  void Preview(uint32_t field, PacketHandler handler) {
    previews_.emplace(field, std::move(handler));
  }

  // The name of a field that holds a code address, or the address in hex.
  std::string SymbolName(const Event& event, Field field) const;

  // The rest is for the loader.
  void SetCoveredFrom(int64_t ts) { covered_from_ = ts; }
  bool WantsPacket(uint32_t field) const {
    return packet_handlers_.contains(field) || previews_.contains(field);
  }
  // Of a TracerdPacket, only some fields happen at a time.
  bool WantsOwnMessage(MessageView packet) const;
  void PreviewPacket(uint32_t field, int64_t ts, std::string_view message) const;
  void ImportPacket(uint32_t field, int64_t ts, std::string_view message) const;
  bool WantsEvents(uint16_t layout) {
    if (layout >= bindings_.size()) BindUpTo(layout);
    return !bindings_[layout].empty();
  }
  void ImportEvent(uint16_t layout, const Event& event, const DecodedEvent& decoded);

  TraceModel& trace;
  TaskTracker tasks;
  TrackTracker tracks;
  CgroupTracker cgroups;
  StackTracker stacks;

 private:
  struct Subscription {
    std::vector<std::string_view> fields;
    std::function<void(const Event&, const Field*)> handler;
    Coverage coverage = Coverage::kAlways;
  };

  struct Binding {
    Coverage coverage;
    // Either these two, or the third.
    const Subscription* subscription;
    std::vector<uint16_t> fields;
    EventHandler handler;
  };

  void BindUpTo(uint16_t layout);

  std::multimap<std::string, Subscription> subscriptions_;
  std::vector<std::pair<std::function<EventHandler(const EventLayout&)>, Coverage>>
      layout_choosers_;
  Coverage coverage_ = Coverage::kAlways;
  int64_t covered_from_ = 0;
  std::multimap<uint32_t, PacketHandler> packet_handlers_;
  std::multimap<uint32_t, PacketHandler> previews_;
  std::set<uint32_t> own_fields_;
  std::vector<std::vector<Binding>> bindings_;
  // By layout.
  std::vector<std::vector<uint16_t>> needed_fields_;
  std::vector<Field> arguments_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_IMPORT_CONTEXT_H_
