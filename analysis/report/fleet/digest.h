// What is kept of one recording's report once its trace has been let go.
//
// Each finding gets *headlines*: a few words with no numbers or IDs in them, such as "billing
// leaks". Findings with the same headline are the same trouble, on whichever host they were made.

#ifndef TRACERD_ANALYSIS_REPORT_FLEET_DIGEST_H_
#define TRACERD_ANALYSIS_REPORT_FLEET_DIGEST_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/report/report.h"

namespace tracerd {

struct DigestedFinding {
  // Without its chart, and without the rows below its facts.
  Observation observation;
  // Empty if it is about none.
  std::string program;
  std::vector<std::string> headlines;
};

struct Digest {
  std::string trace;
  // These six are as in Report.
  std::string title;
  std::string command;
  std::string host;
  std::string started;
  std::string device;
  std::vector<std::string> blind_spots;
  int64_t duration = 0;
  std::string boot_id;
  // In Unix time.
  std::optional<int64_t> start_date;
  std::vector<DigestedFinding> findings;
};

// Among many recordings, trouble comes before what each was made to learn.
inline constexpr Gravity kGravitiesAmongRecordings[] = {Gravity::kFatal,   Gravity::kSerious,
                                                        Gravity::kWarning, Gravity::kAnswer,
                                                        Gravity::kNotice,  Gravity::kBackground};
// Its place in that list.
int RankAmongRecordings(Gravity gravity);
// By that rank.
Gravity GravestOf(const Digest& digest);

// Each kind of report has one. A finding that gets none goes by its program and its kind.
using HeadlinesOf = std::vector<std::string> (*)(const Observation&, Database*);

Digest MakeDigest(std::string name, const Report& report, Database* database,
                  HeadlinesOf headlines_of);

// The rest is for those who write headlines.

// Empty if the row has no such column.
std::string TextOrNothing(const ResultRow& row, std::string_view column);

// That of the row's `upid`, or else its `program`. It may be empty.
std::string ProgramOf(const ResultRow& row, const TraceModel& trace);

struct HeadlineForm {
  std::string_view kind;
  // {} stands for the program.
  std::string_view text;
};

// One headline, or none if `forms` lacks the observation's kind.
std::vector<std::string> FillHeadline(std::span<const HeadlineForm> forms,
                                      const Observation& observation, const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_FLEET_DIGEST_H_
