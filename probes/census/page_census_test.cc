#include "probes/census/page_census.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/kernel-page-flags.h>
#include <unistd.h>

#include <filesystem>

#include "test/fake_proc.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint64_t kMebibyte = 1 << 20;
constexpr uint64_t kCached = 1 << KPF_LRU;

// A machine whose frames are given out in order.
class PageCensusTest : public testing::Test {
 protected:
  static uint64_t FramesIn(uint64_t mebibytes) { return mebibytes * kMebibyte / getpagesize(); }

  void SetZone(uint64_t frames) const {
    proc_.Write(
        "/proc/zoneinfo",
        fmt::format("Node 0, zone Normal\n spanned {0}\n present {0}\n  start_pfn: 0\n", frames));
  }

  void Give(uint64_t frames, uint64_t flags, uint64_t cgroup = 1) {
    flags_.insert(flags_.end(), frames, flags);
    cgroups_.insert(cgroups_.end(), frames, cgroup);
  }

  Inventory Take(uint64_t cached_mebibytes) {
    const auto bytes_of = [](const std::vector<uint64_t>& words) {
      return std::string_view(reinterpret_cast<const char*>(words.data()),
                              words.size() * sizeof(uint64_t));
    };
    SetZone(flags_.size());
    proc_.Write("/proc/kpageflags", bytes_of(flags_));
    proc_.Write("/proc/kpagecgroup", bytes_of(cgroups_));
    proc_.Write("/proc/meminfo", fmt::format("Cached: {0} kB\nActive(file): {1} kB\n",
                                             cached_mebibytes << 10, active_mebibytes_ << 10));
    Inventory inventory;
    PageCensus(proc_.procfs(), Status("it is disabled"))
        .AddTo(&inventory, kFineSample, {{1, "/"}, {7, "/web"}});
    return inventory;
  }

  static std::vector<std::string> Describe(const Inventory& inventory) {
    std::vector<std::string> items;
    for (const auto& [key, item] : inventory.items) {
      items.push_back(fmt::format(
          "{} {}, {} dirty, {} active", item.cgroup, item.size / kMebibyte,
          item.cache->dirty / kMebibyte,
          item.cache->tells_active ? std::to_string(item.cache->active / kMebibyte) : "unknown"));
    }
    return items;
  }

  FakeProc proc_;
  uint64_t active_mebibytes_ = 0;

 private:
  std::vector<uint64_t> flags_;
  std::vector<uint64_t> cgroups_;
};

TEST_F(PageCensusTest, FlagsGiveEachCgroupsCacheAndItsParts) {
  Give(FramesIn(100), kCached | 1 << KPF_ACTIVE);
  Give(FramesIn(60), kCached, 7);
  Give(FramesIn(20), kCached | 1 << KPF_DIRTY, 7);
  Give(FramesIn(200), 1 << KPF_BUDDY);
  active_mebibytes_ = 100;
  const Inventory inventory = Take(180);
  EXPECT_THAT(Describe(inventory),
              ElementsAre("/ 100, 0 dirty, 100 active", "/web 80, 20 dirty, 0 active"));
  EXPECT_THAT(inventory.notes,
              ElementsAre("Cached files have no names, for want of BPF: it is disabled."));
}

TEST_F(PageCensusTest, ALaterPageOfAFolioHasItsFirstOnesFlags) {
  for (int folio = 0; folio < 100; ++folio) {
    Give(1, kCached | 1 << KPF_DIRTY | 1 << KPF_COMPOUND_HEAD);
    Give(FramesIn(1) - 1, 1 << KPF_COMPOUND_TAIL);
  }
  EXPECT_THAT(Describe(Take(100)), ElementsAre("/ 100, 100 dirty, 0 active"));
}

TEST_F(PageCensusTest, ActivePagesThatNoFlagTellsOfAreUnknown) {
  Give(FramesIn(200), kCached);
  active_mebibytes_ = 150;
  EXPECT_THAT(Describe(Take(200)), ElementsAre("/ 200, 0 dirty, unknown active"));
}

TEST_F(PageCensusTest, OneThatDisagreesWithMeminfoIsDroppedAndSaysSo) {
  Give(FramesIn(200), kCached);
  const Inventory inventory = Take(100);
  EXPECT_THAT(inventory.items, testing::IsEmpty());
  EXPECT_EQ(inventory.road, 0);
  EXPECT_THAT(inventory.notes,
              ElementsAre(HasSubstr("its sum of cached files is not that of /proc/meminfo")));
}

TEST_F(PageCensusTest, APatternOfFramesGivesNoBias) {
  for (uint64_t frame = 0; frame < FramesIn(512); frame += 2) {
    Give(1, kCached);
    Give(1, 1 << KPF_BUDDY);
  }
  const InventoryItem item = Take(256).items.begin()->second;
  EXPECT_NEAR(static_cast<double>(item.size), 256.0 * kMebibyte, 3 * std::sqrt(item.variance));
}

TEST_F(PageCensusTest, AMachineOfATebibyteHasNoMoreSamplesThanOneOf32GiB) {
  const auto count_samples = [this](uint64_t mebibytes) {
    SetZone(FramesIn(mebibytes));
    proc_.Write("/proc/kpageflags", "");
    std::filesystem::resize_file(proc_.procfs().PathOf("/proc/kpageflags"),
                                 FramesIn(mebibytes) * sizeof(uint64_t));
    const PageFrames frames = OrThrow(PageFrames::Open(proc_.procfs()));
    const uint64_t stride = frames.ChooseStride(kFineSample);
    uint64_t count = 0;
    frames.ForEachSample(stride, [&](std::span<const uint64_t> batch) { count += batch.size(); });
    return std::pair(count, stride * getpagesize() >> 10);
  };
  EXPECT_THAT(count_samples(32 << 10), testing::Pair(131'072, 256));
  EXPECT_THAT(count_samples(1 << 20), testing::Pair(131'072, 8192));
}

}  // namespace

}  // namespace tracerd
