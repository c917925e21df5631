#include "analysis/report/fleet/own_reports.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

void Add(const std::string& name, Gravity gravity, OwnReports* reports) {
  reports->Add({.findings = {{.observation = {.gravity = gravity}}}},
               {.name = name, .data = std::string(10, 'x')});
}

TEST(OwnReports, TheLeastGraveMakeRoomAndThePageSaysSo) {
  OwnReports reports(/*most_bytes=*/25);
  Add("measured", Gravity::kAnswer, &reports);
  Add("leaking", Gravity::kSerious, &reports);
  EXPECT_EQ(reports.DescribeOmission("report"), std::nullopt);
  Add("killed", Gravity::kFatal, &reports);
  Add("healthy", Gravity::kBackground, &reports);
  EXPECT_THAT(reports.List(),
              ElementsAre(Field(&PagePart::name, "killed"), Field(&PagePart::name, "leaking")));
  EXPECT_THAT(reports.DescribeOmission("report").value_or(""), HasSubstr("2 of 4 recordings"));
}

}  // namespace
}  // namespace tracerd
