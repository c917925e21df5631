#include <fcntl.h>
#include <fmt/format.h>

#include <bit>

#include "base/files.h"
#include "probes/census/census_source.h"
#include "probes/census/file_facts.h"
#include "probes/census/tmpfs_walk.h"
#include "protos/message_view.h"
#include "test/or_throw.h"
#include "test/source_fixture.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::Pair;

class InventoryTest : public SourceTest {
 protected:
  InventoryTest() { settings_.memory = {.uses_bpf = false}; }

  void Start(DataSource* source) {
    source->Prepare([](const Status&) {});
    SourceTest::Start(source);
  }

  // Its slabs have 1 MiB, so that sizes are the same with any page size.
  void AddCache(const std::string& name, int mebibytes, int objects_in_a_slab = 1) {
    const int pages = (1 << 20) / getpagesize();
    slabinfo_ +=
        fmt::format("{} 1 1 1 1 {} : tunables 0 0 0 : slabdata 1 {} 0\n", name, pages, mebibytes);
    proc_.Write("/proc/slabinfo", slabinfo_);
    proc_.Write("/sys/kernel/slab/" + name + "/order",
                std::to_string(std::countr_zero<unsigned>(pages)));
    proc_.Write("/sys/kernel/slab/" + name + "/objs_per_slab", std::to_string(objects_in_a_slab));
  }

  void AddProcess(int pid, const std::string& status) const {
    proc_.Write(fmt::format("/proc/{}/status", pid), status);
  }

  void AddDescriptor(int pid, int number, const std::string& target,
                     const std::string& info = "") const {
    proc_.Link(fmt::format("/proc/{}/fd/{}", pid, number), target);
    proc_.Write(fmt::format("/proc/{}/fdinfo/{}", pid, number), info);
  }

  std::string TakeItems() {
    const std::unique_ptr<DataSource> source = MakeCensusSource(context_, proc_.procfs(), nullptr);
    Start(source.get());
    return TakeTrace().Rows(
        "select category, name, size >> 20, count, replace(holders, 'an unnamed process ', '') "
        "from memory_inventory order by size desc");
  }

 private:
  std::string slabinfo_;
};

TEST_F(InventoryTest, AnInventoryIsNotLostToAStalledService) {
  const std::unique_ptr<DataSource> source = MakeCensusSource(context_, proc_.procfs(), nullptr);
  Stall();
  Start(source.get());
  EXPECT_EQ(std::ranges::count(Recover(), StateTopic::kMemoryInventory,
                               [](const Written& record) { return record.header.key.topic; }),
            1);
}

TEST_F(InventoryTest, TheKernelsListsGiveCachesAndCallers) {
  const size_t pages = (8 << 20) / getpagesize();
  proc_.Write("/proc/slabinfo",
              fmt::format("dentry 1 1 192 21 1 : tunables 0 0 0 : slabdata 1 {} 0\n", pages));
  proc_.Write("/sys/kernel/slab/dentry/reclaim_account", "1\n");
  proc_.Write("/proc/sys/fs/dentry-state", "4\t4\t45\t0\t3\t0\n");
  const std::string area = fmt::format(" pages={0} vmalloc N0={0}\n", pages);
  proc_.Write("/proc/vmallocinfo", "0x1-0x2 9 load.isra.0+0x1/0x2 [cam]" + area +
                                       "0x1-0x2 9 load+0x5/0x9 [cam]" + area +
                                       "0x1-0x2 9 copy_process+0x1/0x2" + area +
                                       "0x1-0x2 9 map_bar+0x1/0x2 phys=0x1 ioremap\n");
  const std::unique_ptr<DataSource> source = MakeCensusSource(context_, proc_.procfs(), nullptr);
  Start(source.get());
  EXPECT_EQ(
      TakeTrace().Rows("select category, name, size >> 20 from memory_inventory order by size"),
      "slab_reclaimable dentry 2; slab_reclaimable negative dentries 6; vmalloc load [cam] 16");
}

TEST(Inventory, ASegmentIsNewEvenIfTheFirstInventoryWasCutShort) {
  namespace kind = fields::MemoryInventory::Kind;
  const auto size_at_start = [](uint32_t item_kind) {
    const Inventory first{.wall_seconds = 100, .lacks_shared_memory = true};
    const Inventory later{.items = {{"key", {item_kind, "name", 5 << 20}}}};
    std::set<std::string> notes;
    const WireWriter encoded = EncodeInventory(later, first, &notes);
    return MessageView(encoded.bytes())
        .Message(fields::MemoryInventory::kItem)
        .Integer(fields::MemoryInventory::Item::kSizeAtStart);
  };
  EXPECT_EQ(size_at_start(kind::kSystemVSegment), 0);
  EXPECT_EQ(size_at_start(kind::kMemfd), 5 << 20);
}

TEST_F(InventoryTest, SmallFilesAreSummedUpWhereTheyAreLargeTogether) {
  const std::string quarter(kSmallestItem / 4, 'x');
  proc_.Write("/sys/top/large", std::string(2 * kSmallestItem, 'x'));
  for (int file = 0; file < 5; ++file)
    proc_.Write(fmt::format("/sys/top/many/{0}/{0}", file), quarter);
  proc_.Write("/sys/top/few/0", quarter);
  proc_.Write("/sys/top/mounted/large", std::string(2 * kSmallestItem, 'x'));
  const UniqueFd top = OrThrow(OpenFile(proc_.procfs().PathOf("/sys/top"), O_PATH));
  struct statx info {};
  ASSERT_TRUE(StatQuickly(top.get(), "", 0, &info));
  const TmpfsMount mount{
      .listed = {.device = DeviceOf(info)}, .name = "/run", .inner_points = {"/run/mounted"}};

  Inventory inventory;
  EXPECT_FALSE(AddTmpfsFiles(mount, top.get(), 0, UINT64_MAX, &inventory).is_late);
  std::map<std::string, uint64_t> quarters;
  for (const auto& [key, item] : inventory.items) quarters[item.name] = item.size / quarter.size();
  EXPECT_THAT(quarters, ElementsAre(Pair("/run/large", 8), Pair("/run/many", 5)));
  EXPECT_TRUE(AddTmpfsFiles(mount, top.get(), 0, /*deadline=*/0, &inventory).is_late);
}

TEST_F(InventoryTest, ZombiesAreTheirParentsAndLeaveTheirCache) {
  AddCache("task_struct", 30, /*objects_in_a_slab=*/1);
  AddProcess(5, "Name: lazy\nState: S\nPPid: 1\nVmRSS: 4 kB\nThreads: 2\n");
  for (int pid = 10; pid < 30; ++pid) AddProcess(pid, "State: Z (zombie)\nPPid: 5\nThreads: 1\n");
  // Only its main thread has exited.
  AddProcess(40, "State: Z (zombie)\nPPid: 5\nThreads: 3\n");
  EXPECT_EQ(TakeItems(),
            "slab_unreclaimable zombies 20 20 (pid 5); slab_unreclaimable task_struct 5 NULL NULL; "
            "slab_unreclaimable threads 3 3 (pid 40); slab_unreclaimable threads 2 2 (pid 5)");
}

TEST_F(InventoryTest, SmallPageTablesOfLikeProcessesAreSummedUp) {
  for (int pid = 10; pid < 14; ++pid)
    AddProcess(pid, "Name: worker\nPPid: 5\nVmRSS: 4 kB\nVmPTE: 512 kB\n");
  AddProcess(20, "Name: other\nPPid: 5\nVmRSS: 4 kB\nVmPTE: 512 kB\n");
  EXPECT_EQ(TakeItems(), "page_tables page tables 2 NULL (pid 10), (pid 11), (pid 12), (pid 13)");
}

TEST_F(InventoryTest, WithoutBpfASocketsQueueIsFoundInProcAndTakenOutOfTheSlab) {
  AddCache("kmalloc-2k", 50);
  AddCache("kmalloc-64", 40);
  AddProcess(5, "Name: deaf\nVmRSS: 4 kB\n");
  AddDescriptor(5, 3, "socket:[77]");
  proc_.Write("/proc/net/sockstat", "TCP: inuse 1 mem 0\nUDP: inuse 2 mem 20000\n");
  proc_.Write(
      "/proc/5/net/udp",
      "  sl local rem st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode\n"
      " 1: 0100007F:4E20 00000000:0000 07 00000000:03000000 00:00000000 00000000 0 0 77 2 0 9\n"
      " 2: 0100007F:4E21 00000000:0000 07 00000000:00400000 00:00000000 00000000 0 0 78 2 0 9\n");
  EXPECT_EQ(
      TakeItems(),
      "slab_unreclaimable UDP sockets 48 1 (pid 5); slab_unreclaimable kmalloc-64 40 NULL NULL; "
      "slab_unreclaimable kmalloc-2k 2 NULL NULL");
}

TEST_F(InventoryTest, AMapThatAForkSharesCountsOnceAndNoMoreThanThereIs) {
  AddCache("kmalloc-64", 2);
  proc_.Write("/proc/vmallocinfo", fmt::format("0x1-0x2 9 prealloc_init+0x1/0x2 pages={} vmalloc\n",
                                               (20 << 20) / getpagesize()));
  for (const int pid : {5, 6}) {
    AddProcess(pid, "Name: agent\nVmRSS: 4 kB\n");
    AddDescriptor(pid, 3, "anon_inode:bpf-map",
                  "map_type: 1\nmemlock: 104857600\nmap_id: 2000000000\n");
  }
  EXPECT_EQ(TakeItems(),
            "vmalloc (unnamed) 20 1 (pid 5); slab_unreclaimable kmalloc-64 2 NULL NULL");
}

}  // namespace

}  // namespace tracerd
