#include "probes/dmabuf/dmabuf_inventory.h"

#include <gtest/gtest.h>

#include "test/fake_proc.h"

namespace tracerd {
namespace {

constexpr const char* kMaps =
    "7f00000000-7f00002000 rw-s 00000000 00:0b 71    /dmabuf:frame\n"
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

}  // namespace
}  // namespace tracerd
