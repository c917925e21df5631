// config/history.pbtxt must tell what `memory` does of the scenario `history`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/report/memory/memory_report.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;

constexpr double kMebibyte = 1 << 20;

class Presets : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "history" && GuestIs("armv7")) GTEST_SKIP() << "this guest has no BPF";
  }

  const QueryableTrace trace_ = GuestTrace("history/" + GetParam());
};

TEST_P(Presets, AKillHasItsLimitItsVictimAndWhatFilledIt) {
  EXPECT_EQ(trace_.Troubles(), "");
  const Observation kill = trace_.ReportBy(BuildMemoryReport).observations.at(0);
  EXPECT_THAT(kill.sentence,
              ContainsRegex("^/web reached its 100.0 MiB limit, and the OOM killer killed "
                            "web_worker .* /dev/shm/uploads on tmpfs, written by .*dd"));
  EXPECT_THAT(kill.sentence, ContainsRegex("(19|20).. MiB was the heap of web_main"));
  EXPECT_THAT(kill.sentence, ContainsRegex("(1[5-9]|20).. MiB was the victim's own heap"));
  EXPECT_NEAR(kill.facts.details.at(0).Number("size_bytes") / kMebibyte, 60, 15);
}

TEST_P(Presets, APeakBetweenTwoPollsIsKnown) {
  EXPECT_NEAR(trace_.Number("select peak_rss from process_memory join process using (upid) where "
                            "program = 'spiker'") /
                  kMebibyte,
              65, 2.5);
}

INSTANTIATE_TEST_SUITE_P(Guest, Presets, testing::Values("memory", "history"));

}  // namespace

}  // namespace tracerd
