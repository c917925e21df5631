#include "analysis/report/memory/kill_text.h"

#include <fmt/format.h>

#include <utility>

#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// As in the query.
constexpr int64_t kGrowthSpan = 10 * kNanosPerSecond;

// Such as "300.0 MiB anonymous", for each kind of which the victim held a MiB or more.
std::vector<std::string> ListHoldings(const ResultRow& row) {
  constexpr std::pair<const char*, const char*> kKinds[] = {{"anon_bytes", "anonymous"},
                                                            {"file_bytes", "file"},
                                                            {"shmem_bytes", "shared"},
                                                            {"swap_bytes", "swapped"}};
  std::vector<std::string> holdings;
  for (const auto& [column, kind] : kKinds) {
    if (row.Number(column) >= kMebibyte) holdings.push_back(ShowValue(row, column) + " " + kind);
  }
  return holdings;
}

bool IsKernels(const ResultRow& row) { return row.Text("killer") == "OOM"; }

// "the OOM killer killed app (pid 5) at 3.000 s".
std::string DescribeAct(const ResultRow& row) {
  const std::string killer = row.Text("killer");
  const bool is_daemon = killer != "OOM" && killer != "low-memory";
  return fmt::format("{} killed {} at {}", is_daemon ? killer : "the " + killer + " killer",
                     ShowProcess(row, "victim"), ShowValue(row, "at_time"));
}

std::string Capitalized(std::string text) {
  if (text.starts_with("the ")) text[0] = 'T';
  return text;
}

std::string DescribeLimit(const ResultRow& row) {
  if (row.Text("scope") == "machine") return "The machine ran out of memory";
  if (row.IsNull("cgroup")) return "A cgroup reached its limit";
  if (!row.IsNull("earlier_limit_bytes")) {
    return fmt::format("The limit of {} was lowered to {}", NameCgroupOfKill(row),
                       ShowValue(row, "limit_bytes"));
  }
  return fmt::format("{} reached its {} limit", NameCgroupOfKill(row),
                     ShowValue(row, "limit_bytes"));
}

std::string DescribeCause(const ResultRow& row) {
  if (row.IsNull("scope")) return Capitalized(DescribeAct(row)) + ".";
  if (!IsKernels(row)) {
    const std::string place = row.IsNull("cgroup") ? "" : ", in " + NameCgroupOfKill(row);
    if (!row.IsNull("reason"))
      return fmt::format("{}, because {}.", Capitalized(DescribeAct(row)), row.Text("reason"));
    const bool is_daemon = row.Text("killer") != "low-memory";
    return Capitalized(DescribeAct(row)) + place + (is_daemon ? ", for lack of memory." : ".");
  }
  std::string text = fmt::format("{}, and {}", DescribeLimit(row), DescribeAct(row));
  if (!row.IsNull("trigger_pid")) {
    const bool is_victim = row.Number("trigger_pid") == row.Number("pid");
    text += fmt::format(", when {} asked for more",
                        is_victim ? "it" : ShowProcess(row, "triggered_by", "trigger_pid"));
  }
  return text + ".";
}

// "its own heap", or "/run/x on tmpfs, written by indexer (pid 8)".
std::string DescribeFiller(const ResultRow& filler, int64_t victim) {
  const std::string category = filler.Text("category");
  const bool is_victims = filler.Number("processes") <= 1 && filler.Number("upid") == victim;
  const std::string taker = is_victims ? "the victim" : DescribeTaker(filler);
  if (category == "anon" && is_victims) return "the victim's own heap";
  if (category == "anon" && !taker.empty())
    return fmt::format("the {} of {}", filler.Number("processes") > 1 ? "heaps" : "heap", taker);

  std::string thing = DescribeThing(filler);
  if (thing.empty()) {
    thing = category == "unaccounted" ? "kernel memory" : CategoryInWords(category);
  } else if (filler.Text("kind") == "slab cache") {
    thing = "kernel memory in " + thing;
  } else if (filler.IsNull("kind") && thing.find('_') != std::string::npos && category != "shmem") {
    thing = "kernel memory from " + thing;
  }
  if (filler.Number("has_more_names") != 0) thing += " and the like";
  if (taker.empty()) return filler.IsNull("name") ? thing + " with no known owner" : thing;
  const char* const verb = filler.Number("is_only_holder") != 0 ? "held by"
                           : thing == "swapped pages"           ? "compressed, of"
                           : category == "shmem"                ? "written by"
                                                                : "allocated by";
  return fmt::format("{}, {} {}", thing, verb, taker);
}

// Those of a tenth of the whole or more. Empty if none is known.
std::string DescribeFillers(const ResultRow& row) {
  constexpr size_t kMaxTold = 3;
  int64_t known = 0;
  for (const ResultRow& filler : row.details) known += filler.Number("size_bytes");
  std::string text;
  for (size_t i = 0; i < std::min(row.details.size(), kMaxTold); ++i) {
    const ResultRow& filler = row.details[i];
    if (filler.Number("size_bytes") < known / 10) break;
    const char* const about = filler.Number("error_bytes") > kMebibyte / 2 ? "About " : "";
    text += fmt::format(" {}{} was {}.", about, ShowValue(filler, "size_bytes"),
                        DescribeFiller(filler, row.Number("upid")));
  }
  // As when only a part of the cgroup was recorded.
  const int64_t limit = row.Text("scope") == "cgroup" ? row.Number("limit_bytes") : 0;
  if (!text.empty() && limit - known > limit / 4)
    text += fmt::format(" What filled the other {} is not known.", ShowSize(limit - known));
  return text;
}

bool HasVictimGrownMost(const ResultRow& row) { return row.Number("its_pid") == row.Number("pid"); }

std::string DescribeGrowth(const ResultRow& row) {
  if (row.Number("by_bytes") == 0) return "";
  return fmt::format(" {}, {} grew most, by {}.",
                     row.Number("at_time") < kGrowthSpan ? "Until then" : "In the 10 s before",
                     HasVictimGrownMost(row) ? "it" : ShowProcess(row, "grew_most", "its_pid"),
                     ShowValue(row, "by_bytes"));
}

// To kill a cached app is routine. The user feels the others.
std::string DescribeImportance(const ResultRow& row) {
  if (row.IsNull("importance")) return "";
  return fmt::format(" Its importance was \"{}\" (oom_score_adj {}).", row.Text("importance"),
                     row.Number("oom_score_adj"));
}

std::string DescribeVictim(const ResultRow& row) {
  const std::vector<std::string> holdings = ListHoldings(row);
  return holdings.empty() ? "" : fmt::format(" It held {}.", Join(holdings, ", "));
}

}  // namespace

std::string NameCgroupOfKill(const ResultRow& row) {
  return row.Text(row.IsNull("container") ? "cgroup" : "container");
}

std::string DescribeKill(const ResultRow& row) {
  if (row.Number("is_repeat") != 0) return Capitalized(DescribeAct(row)) + ", for the same reason.";
  std::string text = DescribeCause(row) + DescribeImportance(row);
  // The low-memory killer picks the least wanted app, so what that held is part of the news.
  const std::string fillers = row.IsNull("scope") ? "" : DescribeFillers(row);
  if (fillers.empty() || row.Text("killer") == "low-memory")
    return text + DescribeVictim(row) + DescribeGrowth(row);

  text += fillers;
  // Someone who has just taken much is the likelier cause, whoever is the largest.
  const bool has_sudden_grower =
      !HasVictimGrownMost(row) &&
      row.Number("by_bytes") >= row.details.front().Number("size_bytes") / 4;
  if (has_sudden_grower && row.Number("at_time") >= kGrowthSpan) text += DescribeGrowth(row);
  if (row.Text("scope") == "cgroup" && !row.IsNull("available_bytes"))
    text += fmt::format(" The machine had {} available.", ShowValue(row, "available_bytes"));
  return text;
}

}  // namespace tracerd
