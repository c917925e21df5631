#include "probes/lull.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace tracerd {
namespace {

void AwaitLull(Lull* lull) {
  for (int tries = 0; tries < 100 && !lull->is_on(); ++tries) {
    usleep(50'000);
    lull->Review(/*is_quiet=*/true);
  }
  ASSERT_TRUE(lull->is_on());
}

TEST(Lull, ItBeginsAfterAQuietWhileAndAnyActivityEndsIt) {
  Lull lull;
  Lull::Chore chore(&lull, Lull::Chore::kAfterActivity, 60'000);
  int changes = 0;
  lull.OnChange([&] { ++changes; });
  lull.Review(/*is_quiet=*/true);
  EXPECT_TRUE(chore.IsDue());

  AwaitLull(&lull);
  EXPECT_FALSE(chore.IsDue());

  lull.NoteActivity();
  EXPECT_TRUE(chore.IsDue());
  EXPECT_EQ(changes, 2);
}

TEST(Lull, ASlowPollThatHasSeenActivityGetsToLookAgain) {
  Lull lull;
  lull.NoteActivity(/*period_ms=*/60'000);
  usleep(700'000);
  lull.Review(/*is_quiet=*/true);
  EXPECT_FALSE(lull.is_on());
}

TEST(Lull, AMomentsActivityCallsForLightWorkOnceAndNotForDearWork) {
  Lull lull;
  Lull::Chore light(&lull, Lull::Chore::kAfterActivity, 60'000);
  Lull::Chore dear(&lull, Lull::Chore::kWhileBusy, 60'000);
  EXPECT_TRUE(dear.IsDue());
  AwaitLull(&lull);
  lull.NoteActivity();
  EXPECT_FALSE(dear.IsDue());
  AwaitLull(&lull);
  EXPECT_TRUE(light.IsDue());
  EXPECT_FALSE(light.IsDue());
}

}  // namespace
}  // namespace tracerd
