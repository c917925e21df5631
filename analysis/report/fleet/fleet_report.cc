#include "analysis/report/fleet/fleet_report.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/strings.h"

namespace tracerd {
namespace {

struct Member {
  bool operator==(const Member&) const = default;
  const Observation& observation() const { return finding->observation; }

  const Digest* digest;
  const DigestedFinding* finding;
};

struct Group {
  std::string headline;
  // The worst first.
  std::vector<Member> members;
  // Hosts or recordings, in the same order, each once.
  std::vector<std::string> places;
};

Value TextOrNull(const std::string& text) { return text.empty() ? Value() : Value(text); }
Value Count(size_t count) { return static_cast<int64_t>(count); }

std::string NameOf(Gravity gravity) {
  switch (gravity) {
    case Gravity::kAnswer:
      return "answer";
    case Gravity::kFatal:
      return "fatal";
    case Gravity::kSerious:
      return "serious";
    case Gravity::kWarning:
      return "warning";
    case Gravity::kNotice:
      return "notice";
    case Gravity::kBackground:
      break;
  }
  return "background";
}

std::vector<std::string> ListGravityNames() {
  std::vector<std::string> names;
  std::ranges::transform(kGravitiesAmongRecordings, std::back_inserter(names), NameOf);
  return names;
}

// The words before the recording whose sentence stands for the group.
std::string_view IntroduceExample(const Group& group) {
  if (group.members.size() == 1) return "In";
  const Observation& first = group.members.front().observation();
  const bool is_only_measured = first.gravity == Gravity::kAnswer && first.weight == 0;
  return is_only_measured ? "For example, in" : "The worst, in";
}

// The first few, the worst first. The table of findings has a link for every one.
std::vector<std::string> ListTracesToLink(const Group& group) {
  constexpr size_t kMostLinks = 20;
  std::vector<std::string> traces;
  for (const Member& member : group.members) {
    std::string name = Printable(member.digest->trace);
    if (traces.size() < kMostLinks && std::ranges::count(traces, name) == 0)
      traces.push_back(std::move(name));
  }
  return traces;
}

// One machine cannot be in two boots at once. Empty if no name is seen to be shared.
std::string FindSharedHostName(const std::vector<Digest>& digests) {
  std::vector<const Digest*> dated;
  for (const Digest& digest : digests) {
    if (digest.start_date && !digest.boot_id.empty()) dated.push_back(&digest);
  }
  std::ranges::sort(dated, {}, [](const Digest* digest) { return *digest->start_date; });
  const auto end_of = [](const Digest* digest) { return *digest->start_date + digest->duration; };
  // By host.
  std::map<std::string_view, const Digest*> last_to_end;
  for (const Digest* digest : dated) {
    last_to_end.try_emplace(digest->host, digest);
    const Digest* const earlier = last_to_end[digest->host];
    const bool overlap = end_of(earlier) > *digest->start_date;
    if (overlap && earlier->boot_id != digest->boot_id) return digest->host;
    if (end_of(digest) > end_of(earlier)) last_to_end[digest->host] = digest;
  }
  return "";
}

class FleetReportBuilder {
 public:
  FleetReportBuilder(const std::vector<Digest>& digests, Audience audience)
      : digests_(digests), audience_(audience), shared_name_(FindSharedHostName(digests)) {
    for (const Digest& digest : digests) {
      hosts_.insert(digest.host);
      for (const DigestedFinding& finding : digest.findings) ranked_.push_back({&digest, &finding});
    }
    std::ranges::stable_sort(ranked_, {}, [](const Member& member) {
      return std::pair(RankAmongRecordings(member.observation().gravity),
                       -member.observation().weight);
    });
  }

  Report Build(const std::vector<std::string>& skipped) {
    report_.title = digests_.front().title;
    report_.command = digests_.front().command;
    AddSubject();
    AddGroups();
    AddRanking();
    if (audience_ != Audience::kTerminal) AddRecordings();
    if (!shared_name_.empty()) {
      report_.blind_spots.push_back(
          fmt::format("Several machines are called {}, so this counts recordings and not hosts.",
                      shared_name_));
    }
    AddBlindSpots();
    AddSkipped(skipped);
    return std::move(report_);
  }

 private:
  // Names tell hosts apart only if each has its own. Android's devices all have the same one.
  bool counts_hosts() const {
    return hosts_.size() > 1 && !hosts_.contains("") && shared_name_.empty();
  }
  const std::string& PlaceOf(const Digest& digest) const {
    return counts_hosts() ? digest.host : digest.trace;
  }

  // So many of `count` rows are shown.
  size_t Shown(size_t count) const {
    return audience_ == Audience::kPage ? std::min<size_t>(count, 1000) : count;
  }

  void AddSubject() {
    std::set<std::string> starts;
    for (const Digest& digest : digests_) {
      if (!digest.started.empty()) starts.insert(digest.started);
    }
    report_.subject = FormatCount(digests_.size(), "recording");
    if (counts_hosts()) report_.subject += " of " + FormatCount(hosts_.size(), "host");
    if (hosts_.size() == 1) report_.host = *hosts_.begin();
    if (!report_.host.empty()) report_.subject += ", on " + report_.host;
    if (starts.empty()) return;
    report_.started = *starts.begin();
    report_.subject += ", from " + report_.started;
  }

  std::vector<Group> FindGroups() const {
    std::vector<Group> groups;
    std::map<std::string, size_t> by_headline;
    std::set<std::pair<size_t, std::string_view>> places_seen;
    for (const Member& member : ranked_) {
      if (member.observation().gravity == Gravity::kBackground) continue;
      for (const std::string& headline : member.finding->headlines) {
        const size_t index = by_headline.try_emplace(headline, groups.size()).first->second;
        if (index == groups.size()) groups.push_back({headline});
        groups[index].members.push_back(member);
        if (places_seen.emplace(index, PlaceOf(*member.digest)).second)
          groups[index].places.push_back(PlaceOf(*member.digest));
      }
    }
    std::ranges::stable_sort(groups, {}, [](const Group& group) {
      return std::pair(RankAmongRecordings(group.members.front().observation().gravity),
                       -std::ssize(group.places));
    });
    // A program and a kernel function that always come together are one trouble.
    const auto are_alike = [](const Group& a, const Group& b) { return a.members == b.members; };
    groups.erase(std::unique(groups.begin(), groups.end(), are_alike), groups.end());
    return groups;
  }

  std::string Describe(const Group& group) const {
    const size_t most_named = counts_hosts() ? 20 : 5;
    const size_t named = std::min(group.places.size(), most_named);
    std::string places = Join({group.places.begin(), group.places.begin() + named}, ", ");
    if (named < group.places.size())
      places += fmt::format(" and {} more", FormatCount(group.places.size() - named));
    // It names the file, which is what the reader opens next.
    const bool is_named_already = group.members.size() == 1 && !counts_hosts();
    const std::string worst = is_named_already ? ""
                                               : fmt::format(" {} {}:", IntroduceExample(group),
                                                             group.members.front().digest->trace);
    return fmt::format("{} {} {} of {}: {}.{} {}", group.headline, preposition(),
                       FormatCount(group.places.size()),
                       counts_hosts() ? FormatCount(hosts_.size(), "host")
                                      : FormatCount(digests_.size(), "recording"),
                       places, worst, group.members.front().observation().sentence);
  }

  const char* preposition() const { return counts_hosts() ? "on" : "in"; }

  void AddGroups() {
    const std::vector<Group> groups = FindGroups();
    for (const Group& group : std::span(groups).first(Shown(groups.size()))) {
      ResultRow facts{.cells = {{"headline", group.headline}}};
      std::set<std::string_view> hosts;
      std::set<const Digest*> recordings;
      for (const Member& member : group.members) {
        if (!member.digest->host.empty()) hosts.insert(member.digest->host);
        recordings.insert(member.digest);
        facts.details.push_back({.cells = {{"trace", member.digest->trace},
                                           {"host", TextOrNull(member.digest->host)},
                                           {"text", member.observation().sentence}}});
      }
      facts.cells.emplace_back("hosts", Count(hosts.size()));
      facts.cells.emplace_back("recordings", Count(recordings.size()));
      const Observation& worst = group.members.front().observation();
      report_.observations.push_back(
          {worst.kind, worst.gravity, Printable(Describe(group)), std::move(facts)});
      report_.observations.back().parts = ListTracesToLink(group);
    }
    NoteUnshown(groups.size(), "groups of findings");
  }

  ResultRow RowOf(const Member& member) const {
    const Observation& observation = member.observation();
    if (audience_ == Audience::kTerminal) {
      return {.cells = {{counts_hosts() ? "host" : "trace", PlaceOf(*member.digest)},
                        {"finding", observation.sentence}}};
    }
    ResultRow row{.cells = {{"trace", member.digest->trace},
                            {"host", TextOrNull(member.digest->host)},
                            {"kind", observation.kind},
                            {"gravity", NameOf(observation.gravity)},
                            {"program", TextOrNull(member.finding->program)},
                            {"text", observation.sentence}}};
    if (audience_ == Audience::kScript) row.details.push_back(observation.facts);
    return row;
  }

  void AddRanking() {
    std::vector<Member> listed = ranked_;
    if (audience_ != Audience::kScript) {
      std::erase_if(listed, [](const Member& member) {
        return member.observation().gravity == Gravity::kBackground;
      });
    }
    if (listed.empty()) return;
    Section section{.id = "findings", .title = "Each finding, the gravest first"};
    section.ranked_words = ListGravityNames();
    for (const Member& member : std::span(listed).first(Shown(listed.size())))
      section.result.rows.push_back(RowOf(member));
    report_.sections.push_back(std::move(section));
    NoteUnshown(listed.size(), "findings");
  }

  ResultRow RowOf(const Digest& digest) const {
    ResultRow row{.cells = {{"trace", digest.trace},
                            {"host", TextOrNull(digest.host)},
                            {"started", TextOrNull(digest.started)},
                            {"length_dur", digest.duration}}};
    if (audience_ == Audience::kPage) {
      row.cells.emplace_back("gravest_finding", NameOf(GravestOf(digest)));
      row.cells.emplace_back("device", TextOrNull(digest.device));
    }
    return row;
  }

  void AddRecordings() {
    std::vector<const Digest*> listed;
    listed.reserve(digests_.size());
    for (const Digest& digest : digests_) listed.push_back(&digest);
    if (audience_ == Audience::kPage) {
      std::ranges::stable_sort(
          listed, {}, [](const Digest* digest) { return RankAmongRecordings(GravestOf(*digest)); });
    }
    Section section{.id = "recordings", .title = "Recordings", .ranked_words = ListGravityNames()};
    for (const Digest* const digest : std::span(listed).first(Shown(listed.size())))
      section.result.rows.push_back(RowOf(*digest));
    report_.sections.push_back(std::move(section));
    NoteUnshown(digests_.size(), "recordings");
  }

  void AddSkipped(const std::vector<std::string>& skipped) {
    for (const std::string& reason : std::span(skipped).first(Shown(skipped.size())))
      report_.blind_spots.push_back(Printable(fmt::format("Skipped: {}.", reason)));
    NoteUnshown(skipped.size(), "skipped files");
  }

  // Each once, and the most common first.
  void AddBlindSpots() {
    std::map<std::string_view, std::vector<const Digest*>> by_note;
    for (const Digest& digest : digests_) {
      for (const std::string& note : digest.blind_spots) by_note[note].push_back(&digest);
    }
    std::vector<std::pair<std::string_view, std::vector<const Digest*>>> notes(by_note.begin(),
                                                                               by_note.end());
    std::ranges::stable_sort(notes, {}, [](const auto& note) { return -std::ssize(note.second); });
    for (const auto& [note, digests] : std::span(notes).first(Shown(notes.size()))) {
      const std::string where =
          digests.size() == 1 ? digests.front()->trace : FormatCount(digests.size(), "recording");
      report_.blind_spots.push_back(Printable(fmt::format("In {}: {}", where, note)));
    }
    NoteUnshown(notes.size(), "such notes");
  }

  void NoteUnshown(size_t count, std::string_view things) {
    if (Shown(count) == count) return;
    report_.blind_spots.push_back(fmt::format("It shows {} of {} {}. --format json has them all.",
                                              FormatCount(Shown(count)), FormatCount(count),
                                              things));
  }

  const std::vector<Digest>& digests_;
  const Audience audience_;
  const std::string shared_name_;
  std::set<std::string> hosts_;
  std::vector<Member> ranked_;
  Report report_;
};

}  // namespace

Report BuildFleetReport(const std::vector<Digest>& digests, const std::vector<std::string>& skipped,
                        Audience audience) {
  return FleetReportBuilder(digests, audience).Build(skipped);
}

}  // namespace tracerd
