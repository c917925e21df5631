// Applies a set of rules (analysis/rules/rules.h) to the events that they name.

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "analysis/importers/importers.h"
#include "analysis/importers/pattern_reader.h"
#include "analysis/model/measurements.h"

namespace tracerd {
namespace {

// A rule, and what it remembers from one event to the next.
struct ActiveRule {
  const Rule& rule;
  StringId category = StringId::kNull;
  std::vector<StringId> begin_keys;
  std::vector<StringId> end_keys;
  // By the owner, and the fields that name the track.
  std::unordered_map<std::string, uint32_t> tracks;
  // By key, with the latest last.
  std::unordered_map<std::string, std::vector<uint32_t>> open;
  size_t open_count = 0;
};

class RuleImporter : public Importer {
 public:
  RuleImporter(ImportContext* context, const RuleSet& set)
      : trace_(context->trace), tasks_(context->tasks), tracks_(context->tracks), reader_(context) {
    for (const Rule& rule : set.rules) rules_.push_back({rule});
    if (&set != &KernelRules()) users_file_ = trace_.strings.Intern(set.source);
    context->OnLayout([this, &set](const EventLayout& layout) { return Bind(layout, set); });
  }

 private:
  // When an event is recorded without its end, each slice would hold a track for good.
  static constexpr size_t kMaxOpenByKey = 4096;

  struct Step {
    ActiveRule* active;
    bool is_end;
  };

  std::vector<StringId> KeysOf(const RuleSide& side) {
    std::vector<StringId> keys;
    keys.reserve(side.args.size());
    for (const NamedPattern& arg : side.args) keys.push_back(trace_.strings.Intern(arg.name));
    return keys;
  }

  ImportContext::EventHandler Bind(const EventLayout& layout, const RuleSet& set) {
    std::vector<Step> steps;
    for (ActiveRule& active : rules_) {
      const Rule& rule = active.rule;
      const size_t count_before = steps.size();
      if (rule.end.Matches(layout)) steps.push_back({&active, true});
      if (rule.begin.Matches(layout)) steps.push_back({&active, false});
      if (steps.size() == count_before) continue;
      if (!rule.category.empty()) active.category = trace_.strings.Intern(rule.category);
      active.begin_keys = KeysOf(rule.begin);
      active.end_keys = KeysOf(rule.end);
    }
    if (steps.empty()) return nullptr;
    std::vector<uint16_t> places;
    places.reserve(set.vocabulary.fields.size());
    for (const std::string& field : set.vocabulary.fields)
      places.push_back(layout.FindField(field));
    return [this, steps, places](const Event& event, const DecodedEvent& decoded) {
      reader_.Select(event, decoded, places);
      for (const Step& step : steps) Apply(step, event);
    };
  }

  void Apply(const Step& step, const Event& event) {
    ActiveRule& active = *step.active;
    const Rule& rule = active.rule;
    if (!Holds(step.is_end ? rule.end : rule.begin)) return;
    if (step.is_end) return End(active, event);
    switch (rule.kind) {
      case Rule::Kind::kCounter:
        return Count(active, event);
      case Rule::Kind::kInstant:
        return Mark(active, event);
      case Rule::Kind::kState:
        return ChangeState(active, event);
      case Rule::Kind::kSlice:
        return rule.begin.key.empty() ? BeginNested(active, event) : BeginByKey(active, event);
    }
  }

  bool Holds(const RuleSide& side) {
    return std::ranges::all_of(side.conditions, [&](const RuleCondition& condition) {
      const bool is_listed =
          std::ranges::count(condition.values, reader_.Text(condition.subject)) != 0;
      return is_listed != condition.is_negated;
    });
  }

  Owner OwnerOf(const RuleTrack& track) {
    if (track.owner == RuleTrack::Owner::kNobody) return {};
    const int64_t id = reader_.Number(track.owner_id).value_or(0);
    if (track.owner == RuleTrack::Owner::kCpu) return Owner::Cpu(id);
    const uint32_t utid = tasks_.Thread(id);
    return track.owner == RuleTrack::Owner::kThread ? Owner::Thread(utid)
                                                    : Owner::Process(tasks_.ProcessOf(utid));
  }

  uint32_t TrackOf(ActiveRule& active) {
    const RuleTrack& track = active.rule.track;
    const Owner owner = OwnerOf(track);
    identity_.assign(reinterpret_cast<const char*>(&owner.id), sizeof(owner.id));
    reader_.AppendIdentity(track.name, &identity_);
    for (const NamedPattern& dimension : track.dimensions)
      reader_.AppendIdentity(dimension.pattern, &identity_);
    const auto [entry, is_new] = active.tracks.try_emplace(identity_);
    if (!is_new) return entry->second;

    const std::string name(reader_.Text(track.name));
    TrackDescription description{
        .type = track.type, .name = name, .owner = owner, .unit = track.unit};
    for (const NamedPattern& dimension : track.dimensions) {
      if (const std::optional<ArgValue> value = reader_.Value(dimension.pattern))
        description.dimensions.emplace_back(dimension.name, *value);
    }
    if (active.rule.kind != Rule::Kind::kCounter)
      return entry->second = tracks_.SliceTrack(description);
    if (users_file_)
      description.dimensions.emplace_back(kUsersRulesDimension, ArgValue::String(*users_file_));
    return entry->second = tracks_.CounterTrack(description);
  }

  void Count(ActiveRule& active, const Event& event) {
    const Rule& rule = active.rule;
    const std::optional<int64_t> number = reader_.Number(rule.value);
    if (!number) return;
    const uint32_t track = TrackOf(active);
    auto value = static_cast<double>(*number);
    if (rule.total_unit != 0) {
      totals_[track] += value;
      value = std::floor(totals_[track] / static_cast<double>(rule.total_unit));
    }
    const uint32_t args = rule.begin.args.empty() ? event.event : trace_.arg_sets.Add(event.event);
    for (size_t i = 0; i < rule.begin.args.size(); ++i) {
      if (const std::optional<ArgValue> arg = reader_.Value(rule.begin.args[i].pattern))
        trace_.arg_sets.Append(args, active.begin_keys[i], *arg);
    }
    tracks_.Count({event.ts, args}, track, value * rule.scale);
  }

  void AddArgs(const RuleSide& side, const std::vector<StringId>& keys, uint32_t slice) {
    for (size_t i = 0; i < keys.size(); ++i) {
      if (const std::optional<ArgValue> value = reader_.Value(side.args[i].pattern))
        tracks_.AddArg(slice, keys[i], *value);
    }
  }

  // Gives a new slice all but its name and its times.
  void Describe(const ActiveRule& active, uint32_t slice) {
    if (slice == kNone) return;
    const Rule& rule = active.rule;
    trace_.slices[slice].category = active.category;
    AddArgs(rule.begin, active.begin_keys, slice);
    if (const std::string_view key = reader_.Text(rule.flow_in); !key.empty()) {
      if (const auto origin = flow_origins_.extract(std::string(key)))
        tracks_.AddFlow(origin.mapped(), slice);
    }
    if (const std::string_view key = reader_.Text(rule.flow_out); !key.empty())
      flow_origins_[std::string(key)] = slice;
  }

  void Mark(ActiveRule& active, const Event& event) {
    const Rule& rule = active.rule;
    const uint32_t track = TrackOf(active);
    if (rule.duration.empty())
      return Describe(active, tracks_.Mark(event, track, reader_.Text(rule.name)));
    const int64_t duration = reader_.Number(rule.duration).value_or(0);
    Describe(active, tracks_.AddInLane(event, duration, track, reader_.Text(rule.name)));
  }

  void ChangeState(ActiveRule& active, const Event& event) {
    const uint32_t track = TrackOf(active);
    // Several rules may tell of one thing's states.
    tracks_.EndSlice(event.ts, tracks_.FindOpen(track, this));
    const std::string_view name = reader_.Text(active.rule.name);
    if (!name.empty()) Describe(active, tracks_.Begin(event, track, name, this));
  }

  // False if the begin is to be left out. `earlier` is the slice that is open already, or kNone.
  bool MakeWayFor(const Rule& rule, const Event& event, uint32_t earlier) {
    if (earlier == kNone) return true;
    if (rule.repeat == Rule::Repeat::kRestart) tracks_.EndSlice(event.ts, earlier);
    return rule.repeat != Rule::Repeat::kIgnore;
  }

  void BeginNested(ActiveRule& active, const Event& event) {
    const Rule& rule = active.rule;
    const uint32_t track = TrackOf(active);
    if (MakeWayFor(rule, event, tracks_.FindOpen(track, &active)))
      Describe(active, tracks_.Begin(event, track, reader_.Text(rule.name), &active));
  }

  void BeginByKey(ActiveRule& active, const Event& event) {
    const Rule& rule = active.rule;
    if (active.open_count == kMaxOpenByKey) GiveUpOlderHalf(active);
    std::vector<uint32_t>& open = active.open[std::string(reader_.Text(rule.begin.key))];
    if (!MakeWayFor(rule, event, open.empty() ? kNone : open.back())) return;
    if (rule.repeat == Rule::Repeat::kRestart) active.open_count -= std::exchange(open, {}).size();
    const uint32_t track = TrackOf(active);
    open.push_back(tracks_.BeginInLane(event, track, reader_.Text(rule.name)));
    ++active.open_count;
    Describe(active, open.back());
  }

  void GiveUpOlderHalf(ActiveRule& active) {
    std::vector<uint32_t> all;
    for (const auto& [key, slices] : active.open)
      all.insert(all.end(), slices.begin(), slices.end());
    std::ranges::sort(all);
    const uint32_t oldest_kept = all[all.size() / 2];
    all.resize(all.size() / 2);
    for (const uint32_t slice : all) tracks_.LeaveUnfinished(slice);
    active.open_count -= all.size();
    for (auto& [key, slices] : active.open)
      std::erase_if(slices, [&](uint32_t slice) { return slice < oldest_kept; });
    std::erase_if(active.open, [](const auto& entry) { return entry.second.empty(); });
  }

  uint32_t TakeByKey(ActiveRule& active) {
    const auto found = active.open.find(std::string(reader_.Text(active.rule.end.key)));
    if (found == active.open.end()) return kNone;
    const uint32_t slice = found->second.back();
    found->second.pop_back();
    --active.open_count;
    if (found->second.empty()) active.open.erase(found);
    return slice;
  }

  void End(ActiveRule& active, const Event& event) {
    const RuleSide& end = active.rule.end;
    const uint32_t slice =
        end.key.empty() ? tracks_.FindOpen(TrackOf(active), &active) : TakeByKey(active);
    if (slice == kNone) return tracks_.CountStrayEnd();
    tracks_.EndSlice(event.ts, slice);
    AddArgs(end, active.end_keys, slice);
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  TrackTracker& tracks_;
  PatternReader reader_;
  std::deque<ActiveRule> rules_;
  // Empty for tracerq's own rules.
  std::optional<StringId> users_file_;
  std::string identity_;
  // By track.
  std::unordered_map<uint32_t, double> totals_;
  std::unordered_map<std::string, uint32_t> flow_origins_;
};

}  // namespace

std::unique_ptr<Importer> MakeRuleImporter(ImportContext* context, const RuleSet& set) {
  return std::make_unique<RuleImporter>(context, set);
}

}  // namespace tracerd
