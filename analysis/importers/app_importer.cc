// On Android, the package and the importance of each process.

#include <algorithm>
#include <map>
#include <set>

#include "analysis/importers/importers.h"
#include "analysis/model/android.h"
#include "analysis/model/measurements.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

constexpr int64_t kUidsPerUser = 100'000;
constexpr int64_t kFirstAppId = 10'000;

class AppImporter : public Importer {
 public:
  explicit AppImporter(ImportContext* context) : trace_(context->trace) {
    context->Preview(fields::TracePacket::kPackagesList, [this](int64_t, std::string_view list) {
      namespace info = fields::PackagesList::PackageInfo;
      has_list_ = true;
      MessageView(list).ForEachMessage(fields::PackagesList::kPackages, [&](MessageView package) {
        app_ids_[std::string(package.Text(info::kName))] =
            package.Integer(info::kUid) % kUidsPerUser;
      });
    });
  }

  void Finish() override {
    const bool has_zygote = std::ranges::any_of(
        trace_.processes, [&](const ProcessRow& process) { return IsZygote(process); });
    if (has_list_ || has_zygote || !trace_.FindMetadata("android_build_fingerprint").empty())
      trace_.SetMetadata({std::string(kIsAndroid), "", 1});
    if (!IsFromAndroid(trace_)) return;

    for (ProcessRow& process : trace_.processes) {
      if (const std::string package = FindPackage(process); !package.empty())
        process.package = trace_.strings.Intern(package);
    }
    if (app_ids_.empty()) GroupByUid();
    AddImportance();
  }

 private:
  bool IsZygote(const ProcessRow& process) const {
    const std::string_view name = trace_.strings[process.name];
    return name == "zygote" || name == "zygote64";
  }

  bool IsStartedByZygote(const ProcessRow& process) const {
    return process.parent_upid != kNone && IsZygote(trace_.processes[process.parent_upid]);
  }

  // An app's processes are named "PACKAGE" or "PACKAGE:PART", unless it chooses other names.
  std::string FindPackage(const ProcessRow& process) const {
    const std::string_view name = trace_.strings[process.name];
    std::string stem(name.substr(0, name.find(':')));
    if (app_ids_.contains(stem)) return stem;

    const int64_t app_id = process.uid.value_or(0) % kUidsPerUser;
    const bool is_app = app_id >= kFirstAppId;
    const auto is_its = [&](const auto& package) { return package.second == app_id; };
    if (is_app && std::ranges::count_if(app_ids_, is_its) == 1)
      return std::ranges::find_if(app_ids_, is_its)->first;

    if (!app_ids_.empty()) return is_app ? FindListedPrefix(stem, app_id) : "";

    // Without a command line, there are only the last 15 letters of the name.
    const bool is_whole = trace_.strings[process.cmdline].starts_with(name);
    // Several packages share a process such as "android.process.media".
    const bool looks_like_package = stem.find('.') != std::string::npos &&
                                    stem.find('/') == std::string::npos &&
                                    stem.find(".process.") == std::string::npos;
    return is_whole && looks_like_package && (is_app || IsStartedByZygote(process)) ? stem : "";
  }

  // Of the packages that share a UID, the one whose name the process's begins with.
  std::string FindListedPrefix(const std::string& name, int64_t app_id) const {
    std::string longest;
    for (const auto& [package, its_id] : app_ids_) {
      if (its_id == app_id && name.starts_with(package + ".")) longest = package;
    }
    return longest;
  }

  // "PACKAGE.PART" is one of its package's processes if it has that package's UID. Other names
  // stay, since packages may share a UID.
  void GroupByUid() {
    std::map<int64_t, std::set<std::string>> names_by_uid;
    for (const ProcessRow& process : trace_.processes) {
      if (process.uid && process.package != StringId::kNull)
        names_by_uid[*process.uid].emplace(trace_.strings[process.package]);
    }
    for (ProcessRow& process : trace_.processes) {
      if (!process.uid || process.package == StringId::kNull) continue;
      for (const std::string& name : names_by_uid[*process.uid]) {
        if (trace_.strings[process.package].starts_with(name + "."))
          process.package = trace_.strings.Intern(name);
      }
    }
  }

  void AddImportance() {
    std::map<uint32_t, double> last_scores;
    for (const CounterRow row : trace_.counters) {
      const TrackRow& track = trace_.tracks[row.track];
      if (MeasurementTypeOf(trace_, track) == "oom_score_adj")
        last_scores[track.owner.id] = row.value;
    }
    for (const auto& [upid, score] : last_scores) {
      const auto in_range = static_cast<int64_t>(std::clamp(score, -1000.0, 1000.0));
      ProcessRow& process = trace_.processes[upid];
      // Zero is also what any process has that nobody has given a score.
      const bool is_ranked =
          in_range != 0 || process.package != StringId::kNull || IsStartedByZygote(process);
      if (is_ranked) process.importance = trace_.strings.Intern(ImportanceOf(in_range));
    }
  }

  TraceModel& trace_;
  bool has_list_ = false;
  // By package.
  std::map<std::string, int64_t> app_ids_;
};

}  // namespace

std::unique_ptr<Importer> MakeAppImporter(ImportContext* context) {
  return std::make_unique<AppImporter>(context);
}

}  // namespace tracerd
