#include "probes/lull.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace tracerd {
namespace {

TEST(Lull, ItBeginsAfterAQuietWhileAndAnyActivityEndsIt) {
  Lull lull;
  Lull::Chore chore(&lull, 60'000);
  int changes = 0;
  lull.OnChange([&] { ++changes; });
  lull.BeginIfQuiet();
  EXPECT_TRUE(chore.IsDue());

  usleep(1'600'000);
  lull.BeginIfQuiet();
  lull.BeginIfQuiet();
  EXPECT_TRUE(lull.is_on());
  EXPECT_FALSE(chore.IsDue());

  lull.NoteActivity();
  EXPECT_TRUE(chore.IsDue());
  EXPECT_EQ(changes, 2);
}

}  // namespace
}  // namespace tracerd
