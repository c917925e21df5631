#include "probes/dmabuf/dmabuf_inventory.h"

#include <gtest/gtest.h>

#include "probes/dmabuf/dmabuf_ledger.h"
#include "test/fake_proc.h"

namespace tracerd {
namespace {

constexpr const char* kMaps =
    "7f00000000-7f00002000 rw-s 00000000 00:0b 71    /dmabuf:system-uncached\n"
    "7f00002000-7f00003000 r--p 00000000 fe:01 72    /lib/libc.so\n";

TEST(DmaBufInventory, JoinsTheKernelsListWithWhoMapsEachBuffer) {
  const FakeProc proc;
  proc.Write("/sys/kernel/dmabuf/buffers/71/size", "65536\n");
  proc.Write("/sys/kernel/dmabuf/buffers/71/exporter_name", "system\n");
  proc.Write("/proc/10/maps", kMaps);
  DmaBufInventory inventory = TakeDmaBufInventory(proc.procfs());
  EXPECT_TRUE(inventory.is_complete);
  ASSERT_EQ(inventory.buffers.size(), 1);
  EXPECT_EQ(inventory.buffers[71].size, 65536);
  EXPECT_EQ(inventory.buffers[71].exporter, "system");
  EXPECT_EQ(inventory.buffers[71].holders[10].mappings, 1);
}

TEST(DmaBufInventory, WithoutTheKernelsListItHasWhatProcessesShow) {
  const FakeProc proc;
  proc.Write("/proc/10/maps", kMaps);
  DmaBufInventory inventory = TakeDmaBufInventory(proc.procfs());
  EXPECT_FALSE(inventory.is_complete);
  EXPECT_EQ(inventory.buffers[71].size, 8192);
}

TEST(DmaBufLedger, OnlyACompleteListTellsOfARelease) {
  DmaBufLedger ledger;
  ledger.Note({.timestamp = 1, .inode = 71, .size = 4096});
  ledger.Settle(2);
  ledger.ReleaseMissing({.timestamp = 3, .is_complete = false});
  EXPECT_TRUE(ledger.Settle(4).empty());
  ledger.ReleaseMissing({.timestamp = 5, .is_complete = true});
  EXPECT_EQ(ledger.Settle(6).at(0).size, -4096);
}

}  // namespace
}  // namespace tracerd
