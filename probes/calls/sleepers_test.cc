#include "probes/calls/sleepers.h"

#include <gtest/gtest.h>

#include "test/fake_proc.h"

namespace tracerd {
namespace {

TEST(Sleepers, NoMemoryIsReadWhileMemoryHasRunOut) {
  FakeProc proc;
  proc.Set({.tid = 20, .name = "waiter"});
  proc.Write("/proc/20/mem", std::string(64, 'x'));
  CallMessage sleeper{};
  sleeper.tid = 20;
  sleeper.futex_address = 16;

  proc.Write("/proc/meminfo", "MemAvailable: 65536 kB\n");
  EXPECT_TRUE(DescribeFutexes(proc.procfs(), {sleeper}).at(0).futex_has_owner);
  proc.Write("/proc/meminfo", "MemAvailable: 2048 kB\n");
  EXPECT_FALSE(DescribeFutexes(proc.procfs(), {sleeper}).at(0).futex_has_owner);
}

}  // namespace
}  // namespace tracerd
