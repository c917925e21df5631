// For tests that a report's first finding is the cause.

#ifndef TRACERD_TEST_FIRST_FINDING_H_
#define TRACERD_TEST_FIRST_FINDING_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <regex>
#include <string>

#include "analysis/report/memory/memory_report.h"
#include "test/queryable_trace.h"

namespace tracerd {

// The first group of `pattern` is a number, which must be within a fifth of `number`. On a machine
// that is not the test's alone, only findings that match `subject` count.
inline void ExpectFirstFinding(const QueryableTrace& trace, const std::string& pattern,
                               double number, const std::string& subject = "") {
  const Report report = trace.ReportBy(BuildMemoryReport);
  const auto first = std::ranges::find_if(report.observations, [&](const Observation& finding) {
    return std::regex_search(finding.sentence, std::regex(subject));
  });
  ASSERT_NE(first, report.observations.end());
  const std::string& sentence = first->sentence;
  std::smatch match;
  ASSERT_TRUE(std::regex_search(sentence, match, std::regex(pattern))) << sentence;
  EXPECT_NEAR(std::stod(match[1]), number, number / 5) << sentence;
}

}  // namespace tracerd

#endif  // TRACERD_TEST_FIRST_FINDING_H_
