#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "probes/memory/cgroup_poller.h"
#include "probes/memory/hot_frames.h"
#include "probes/memory/owner_writer.h"
#include "probes/memory/page_events.h"
#include "probes/procfs/cgroup_tree.h"
#include "probes/procfs/system_counters.h"
#include "protos/message_view.h"
#include "test/or_throw.h"
#include "test/source_fixture.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::Pair;

// By thread, the samples and the exact ones among them.
std::map<int32_t, std::pair<uint32_t, uint32_t>> Holdings(HeldPages* pages) {
  std::map<int32_t, std::pair<uint32_t, uint32_t>> holdings;
  pages->DropEmptyOwners();
  for (const PageOwner& owner : pages->owners())
    holdings[owner.key.tid] = {owner.samples, owner.exact_samples};
  return holdings;
}

TEST(HeldPages, AMovedSampleKeepsItsOwnerWhenItsFrameIsUsedAgain) {
  HeldPages pages(64);
  pages.Allocate(512, 7, {.tid = 1}, 0);
  pages.Rename(576, /*name=*/1);
  pages.Allocate(512, 7, {.tid = 2}, 0);
  EXPECT_EQ(Holdings(&pages).at(1).first, 1);
  pages.Release(1, 0);
  EXPECT_FALSE(Holdings(&pages).contains(1));
}

TEST(HeldPages, ALargeBlockIsSeveralSamplesAndCanBeReleasedInPieces) {
  HeldPages pages(64);
  pages.Allocate(512, 9, {.tid = 1}, 0);
  pages.Allocate(64, 3, {.tid = 2}, 0);
  pages.Release(576, 0);
  pages.Release(768, 7);
  EXPECT_THAT(Holdings(&pages), ElementsAre(Pair(1, Pair(5, 5)), Pair(2, Pair(1, 0))));
}

TEST(HeldPages, AFrameThatIsTakenAgainLeavesItsOldOwner) {
  HeldPages pages(64);
  pages.Allocate(64, 0, {.tid = 1}, 0);
  pages.Allocate(64, 0, {.tid = 2}, 0);
  EXPECT_THAT(Holdings(&pages), ElementsAre(Pair(2, Pair(1, 0))));
}

TEST(HeldPages, MergingKeepsTheLargeOwnersAndEveryPage) {
  HeldPages pages(2);
  uint64_t frame = 0;
  for (int32_t tid = 1; tid <= 4; ++tid) {
    for (int32_t page = 0; page < tid; ++page) pages.Allocate(frame += 2, 0, {.tid = tid}, 0);
  }
  pages.MergeSmallOwners();
  pages.Release(2, 0);
  EXPECT_THAT(Holdings(&pages),
              ElementsAre(Pair(0, Pair(2, 0)), Pair(3, Pair(3, 0)), Pair(4, Pair(4, 0))));
}

TEST(HotFrames, OneThatIsReusedOftenIsLeftOutForAWhile) {
  HotFrames hot;
  hot.Review(kNanosPerSecond);
  for (int turn = 0; turn < 2000; ++turn) hot.CountAllocation(turn < 1500 ? 128 : 192);
  EXPECT_TRUE(hot.Review(2 * kNanosPerSecond));
  EXPECT_EQ(hot.Filter(64), "!(pfn & 63) && pfn != 128");
  EXPECT_FALSE(hot.Review(3 * kNanosPerSecond));
  EXPECT_TRUE(hot.Review(7 * kNanosPerSecond));
  EXPECT_EQ(hot.Filter(64), "!(pfn & 63)");
}

TEST(PageEvents, ComeInTheOrderOfTimeEachWithItsOwnStack) {
  enum Type : uint64_t { kAllocation = 1, kRelease, kStack };
  const auto format = [](Type type, const char* first, const char* second) {
    return EventFormat{.id = static_cast<uint32_t>(type),
                       .fields = {{.name = first, .offset = 8, .size = 8, .element_size = 8},
                                  {.name = second, .offset = 16, .size = 8, .element_size = 8}}};
  };
  PageEvents events({format(kAllocation, "pfn", "order"), format(kRelease, "pfn", "order"),
                     format(kStack, "size", "caller")});
  const auto add = [&](uint32_t cpu, uint64_t time, std::vector<uint64_t> words) {
    events.AddRecord(cpu, time, {reinterpret_cast<const char*>(words.data()), words.size() * 8});
  };
  add(0, 30, {kRelease, 64, 0});
  add(0, 31, {kStack, 1, 900});
  // An interrupt comes between the first allocation and its stack.
  add(1, 10, {kAllocation, 64, 0});
  add(1, 11, {kAllocation, 128, 0});
  add(1, 12, {kStack, 1, 200});
  add(1, 13, {kStack, 2, 100, 101});
  add(1, 50, {kAllocation, 192, 0});

  const std::vector<PageEvent> taken = events.TakeBefore(40);
  ASSERT_EQ(taken.size(), 3);
  EXPECT_THAT(taken[0].key.stack->addresses, ElementsAre(100, 101));
  EXPECT_THAT(taken[1].key.stack->addresses, ElementsAre(200));
  EXPECT_EQ(taken[2].kind, PageEvent::Kind::kRelease);
  add(1, 51, {kStack, 1, 300});
  EXPECT_THAT(events.TakeBefore(60).at(0).key.stack->addresses, ElementsAre(300));
}

class MemorySourceTest : public SourceTest {
 protected:
  MemorySourceTest() { settings_.memory = {.cgroup_period_ms = 1'000'000}; }

  void MountCgroups(const std::string& type_and_options) {
    proc_.Write("/proc/self/mountinfo",
                "30 1 0:26 / /sys/fs/cgroup rw shared:4 - " + type_and_options + "\n");
  }

  std::string TakeCgroupCounters() {
    return TakeTrace().Rows(
        "select path, t.name, cast(value as int) from counter join cgroup_counter_track t on t.id "
        "= track_id "
        "join cgroup on cgroup.id = cgroup_id order by counter.id");
  }
};

TEST_F(MemorySourceTest, ACgroupIsWrittenWhenItChangesAndWhenItGoes) {
  MountCgroups("cgroup2 cgroup2 rw");
  proc_.Write("/sys/fs/cgroup/web/memory.current", "4096\n");
  proc_.Write("/sys/fs/cgroup/web/memory.max", "max\n");
  proc_.Write("/sys/fs/cgroup/web/memory.stat", "anon_thp 7\nanon 1024\n");
  proc_.Write("/sys/fs/cgroup/web/memory.pressure",
              "some avg10=0.00 avg60=0.00 avg300=0.00 total=55\n");
  const std::unique_ptr<DataSource> poller = MakeCgroupPoller(context_, proc_.procfs(), nullptr);
  Start(poller.get());
  EXPECT_EQ(TakeCgroupCounters(),
            "/web memory.usage 4096; /web memory.anon 1024; /web pressure.some_us 55");
  Await(poller.get(), &DataSource::DescribePresent);
  EXPECT_THAT(Take(), testing::IsEmpty());

  std::filesystem::remove_all(proc_.procfs().PathOf("/sys/fs/cgroup/web"));
  Await(poller.get(), &DataSource::DescribePresent);
  EXPECT_THAT(IdsOf(RecordKind::kForget, Take()), ElementsAre(1));
}

TEST_F(MemorySourceTest, AContainerGetsTheNameThatTheKubeletTellsLater) {
  const std::string id(64, 'a');
  MountCgroups("cgroup2 cgroup2 rw");
  proc_.Write("/sys/fs/cgroup/kubepods/memory.current", "4096\n");
  const std::string pod = "/sys/fs/cgroup/kubepods/pod0a1b2c3d-1111-2222-3333-444455556666";
  proc_.Write(pod + "/memory.current", "4096\n");
  proc_.Write(pod + "/" + id + "/memory.current", "4096\n");
  const std::unique_ptr<DataSource> poller = MakeCgroupPoller(context_, proc_.procfs(), nullptr);
  Start(poller.get());
  proc_.Write("/var/log/containers/web_shop_app-" + id + ".log", "");
  Await(poller.get(), &DataSource::DescribePresent);
  EXPECT_EQ(TakeTrace().Rows("select container from cgroup where container not null"),
            "shop/web; shop/web/app");
}

TEST_F(MemorySourceTest, ACgroupsChangeIsNotLostToAStalledService) {
  MountCgroups("cgroup2 cgroup2 rw");
  proc_.Write("/sys/fs/cgroup/web/memory.current", "4096\n");
  const std::unique_ptr<DataSource> poller = MakeCgroupPoller(context_, proc_.procfs(), nullptr);
  Start(poller.get());
  Stall();
  proc_.Write("/sys/fs/cgroup/web/memory.current", "8192\n");
  Await(poller.get(), &DataSource::DescribePresent);
  Recover();
  Await(poller.get(), &DataSource::DescribePresent);
  EXPECT_EQ(TakeCgroupCounters(), "/web memory.usage 8192");
}

TEST_F(MemorySourceTest, AnOwnersChangeAndItsEndAreNotLostToAStalledService) {
  HeldPages pages(/*stride=*/2);
  OwnerWriter writer(&sink_, 0, /*names=*/nullptr, /*name_frames=*/nullptr);
  pages.Allocate(2, 0, {.mobility = 0}, 1);
  pages.Allocate(4, 0, {.mobility = 1}, 1);
  writer.WriteChanges(1, &pages);
  Stall();
  pages.Release(2, 0);
  pages.Allocate(6, 0, {.mobility = 1}, 2);
  writer.WriteChanges(2, &pages);
  Recover();
  writer.WriteChanges(3, &pages);

  std::map<int64_t, int64_t> samples_by_id;
  for (const Written& record : Take()) {
    if (record.header.kind != RecordKind::kData) continue;
    MessageView(record.packet)
        .Message(fields::Trace::kPacket)
        .Message(fields::TracePacket::kTracerd)
        .ForEachMessage(fields::TracerdPacket::kPageOwner, [&](MessageView owner) {
          samples_by_id[owner.Integer(fields::PageOwner::kId)] =
              owner.Integer(fields::PageOwner::kSamples);
        });
  }
  EXPECT_THAT(samples_by_id, ElementsAre(Pair(1, 0), Pair(2, 2)));
}

TEST_F(MemorySourceTest, VersionOneHasNoWordForNoLimit) {
  MountCgroups("cgroup cgroup rw,memory");
  for (const auto& [name, limit] : {std::pair("a", "9223372036854771712\n"), {"a/b", "8192\n"}}) {
    proc_.Write(fmt::format("/sys/fs/cgroup/{}/memory.usage_in_bytes", name), "4096\n");
    proc_.Write(fmt::format("/sys/fs/cgroup/{}/memory.limit_in_bytes", name), limit);
  }
  const std::unique_ptr<DataSource> poller = MakeCgroupPoller(context_, proc_.procfs(), nullptr);
  Start(poller.get());
  EXPECT_EQ(TakeCgroupCounters(),
            "/a memory.usage 4096; /a/b memory.usage 4096; /a/b memory.limit 8192");
}

TEST_F(MemorySourceTest, VersionOneCountsFailuresAtEachOfItsLimits) {
  MountCgroups("cgroup cgroup rw,memory");
  for (const auto& [file, value] : {std::pair("usage_in_bytes", "4096\n"),
                                    {"kmem.usage_in_bytes", "1024\n"},
                                    {"failcnt", "2\n"},
                                    {"memsw.failcnt", "3\n"}})
    proc_.Write(fmt::format("/sys/fs/cgroup/a/memory.{}", file), value);
  const std::unique_ptr<DataSource> poller = MakeCgroupPoller(context_, proc_.procfs(), nullptr);
  Start(poller.get());
  EXPECT_THAT(TakeCgroupCounters(), testing::AllOf(testing::HasSubstr("events.limit 5"),
                                                   testing::HasSubstr("memory.kernel 1024")));
}

TEST_F(MemorySourceTest, ACgroupIsFoundByItsPathOrItsDirectory) {
  MountCgroups("cgroup2 cgroup2 rw");
  proc_.Write("/sys/fs/cgroup/web/a/cgroup.threads", "7\n8\n");
  const CgroupTree tree = OrThrow(CgroupTree::Find(proc_.procfs()));
  EXPECT_EQ(OrThrow(tree.Resolve("web/")), "/web");
  EXPECT_EQ(OrThrow(tree.Resolve("/sys/fs/cgroup/web")), "/web");
  EXPECT_EQ(tree.Resolve("/wep").status().message(), "there is no cgroup /wep in /sys/fs/cgroup");
  EXPECT_THAT(tree.ListThreads("/web"), ElementsAre(7, 8));
  EXPECT_EQ(ParseMembership("4:cpu,memory:/old\n0::/new (deleted)\n").path, "/old");
  EXPECT_EQ(ParseMembership("4:cpu:/old\n0::/new (deleted)\n").path, "/new");
}

TEST_F(MemorySourceTest, MeminfoComesWithItsOtherLinesAndWhatItLeavesOut) {
  proc_.Write("/proc/meminfo", "MemTotal: 9 kB\nPercpu: 2 kB\nBalloon: 0 kB\nHugePages_Total: 3\n");
  proc_.Write("/proc/zoneinfo",
              "  pagesets\n    cpu: 0\n       count:    5\n    cpu: 1\n       count:    6\n");
  proc_.Write("/proc/net/sockstat", "sockets: used 1\nTCP: inuse 1 orphan 0 tw 0 alloc 2 mem 7\n");
  proc_.Write("/sys/block/zram0/mm_stat", "  900  400  500  0\n");
  settings_.system_counters = {.meminfo = {.period_ms = 1'000'000}};
  const std::unique_ptr<DataSource> counters =
      MakeSystemCounters(context_, proc_.procfs(), nullptr);
  Start(counters.get());
  EXPECT_EQ(TakeTrace().Rows("select name, cast(value as int) from counters"),
            fmt::format("MemTotal 9216; Percpu 2048; HugePages_Total 3; mem.per_cpu_free {}; "
                        "mem.tcp {}; mem.zram 500",
                        11 * getpagesize(), 7 * getpagesize()));
}

TEST_F(MemorySourceTest, ABalloonCountsOnlyIfItIsStillInTheTotal) {
  proc_.Write("/proc/meminfo", "MemTotal: 9 kB\n");
  proc_.Write("/proc/vmstat", "balloon_inflate 7\nballoon_deflate 2\nballoon_migrate 1\n");
  proc_.Write("/proc/spl/kstat/zfs/arcstats",
              "name type data\nc_max 4 900\nsize    4    600\ndata_size 4 500\n");
  settings_.system_counters = {.meminfo = {.period_ms = 1'000'000}};
  const auto poll_with = [&](const char* features) {
    proc_.Write("/sys/bus/virtio/drivers/virtio_balloon/virtio3/features", features);
    const std::unique_ptr<DataSource> counters =
        MakeSystemCounters(context_, proc_.procfs(), nullptr);
    Start(counters.get());
    return TakeTrace().Rows(
        "select name, cast(value as int) from counters where name in ('mem.zfs_arc', "
        "'mem.balloon') order by name");
  };
  EXPECT_EQ(poll_with("0110\n"), fmt::format("mem.balloon {}; mem.zfs_arc 600", 5 * getpagesize()));
  EXPECT_EQ(poll_with("0100\n"), "mem.zfs_arc 600");
}

}  // namespace
}  // namespace tracerd
