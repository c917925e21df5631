// What `tracerd check` said in the scenario `check`.

#include <gmock/gmock.h>

#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(Check, RootGetsEveryFeatureOnA64BitKernel) {
  const std::string text = GuestText("check/root.txt");
  EXPECT_THAT(text, ContainsRegex("Kernel events +yes"));
  if (GuestIs("armv7")) {
    EXPECT_THAT(text, HasSubstr("Use a 64-bit kernel and tracerd.\n  For: RSS in steps, "));
    return;
  }
  EXPECT_THAT(text, Not(HasSubstr(" no: ")));
  EXPECT_EQ(GuestText("check/root.status"), "0");
}

TEST(Check, AnotherUserIsToldToBeRootOrToUseTheService) {
  const std::string text = GuestText("check/stranger.txt");
  EXPECT_THAT(text, HasSubstr("as user 1234"));
  EXPECT_THAT(text, HasSubstr("join the group tracerd.\n  For: Kernel events, "));
  EXPECT_THAT(text, ContainsRegex("Cgroups +yes"));
  EXPECT_EQ(GuestText("check/stranger.status"), "1");
}

TEST(Check, WithoutBtfTheRemedyIsToldOnce) {
  if (GuestIs("armv7")) GTEST_SKIP() << "a 32-bit tracerd has no BPF";
  EXPECT_THAT(
      GuestText("check/no_btf.txt"),
      HasSubstr("CONFIG_DEBUG_INFO_BTF, and mount sysfs.\n  For: RSS in steps, Sizes at "
                "exits, Census of pages, Owners of pages, --stacks, --heap, --kernel-heap"));
}

}  // namespace
}  // namespace tracerd
