#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "probes/persistent/boot_arguments.h"
#include "probes/persistent/journal_markers.h"
#include "probes/persistent/rescued_ring.h"
#include "probes/persistent/ring_clock.h"
#include "protos/field_numbers.h"
#include "test/fake_proc.h"

namespace tracerd {
namespace {

using persistent::JournalEntry;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
namespace end_kind = fields::BootEnd::Kind;

constexpr const char* kBootId = "1234abcd-0000-4000-8000-000000000000";
constexpr uint64_t kSecond = 1'000'000'000;

// It does not compress, and so takes several markers.
JournalEntry LargeEntry(uint64_t position) {
  JournalEntry entry;
  entry.add_packet()->set_position(position);
  std::mt19937 random(position);
  for (int i = 0; i < 3000; ++i)
    entry.mutable_packet(0)->mutable_bytes()->push_back(static_cast<char>(random()));
  return entry;
}

TEST(JournalMarkers, AnEntryCountsOnlyIfItIsWholeAndOfThatBoot) {
  JournalEncoder encoder(kBootId);
  std::vector<std::vector<std::string>> entries;
  for (uint64_t i = 0; i < 4; ++i) entries.push_back(encoder.Encode(LargeEntry(i), kSecond));
  ASSERT_EQ(entries[0].size(), 4);
  entries[0].erase(entries[0].begin());
  entries[1][2][100] ^= 1;
  std::ranges::reverse(entries[2]);
  entries[3][0] += "pad";

  JournalDecoder decoder(kBootId);
  for (const auto& markers : entries) {
    for (const std::string& marker : markers) EXPECT_TRUE(decoder.Add(marker, 0));
  }
  EXPECT_FALSE(JournalDecoder("ffffffff-0000").Add(entries[2][0], 0));
  EXPECT_FALSE(decoder.Add("another program's marker", 0));
  const std::vector<JournalEntry> whole = decoder.Decode();
  ASSERT_EQ(whole.size(), 2);
  EXPECT_EQ(whole[0].packet(0).bytes(), LargeEntry(2).packet(0).bytes());
  EXPECT_EQ(whole[1].number(), 3);
}

TEST(RingClock, FollowsTheDriftAndPassesOverADelayedReading) {
  RingClock clock;
  EXPECT_EQ(clock.ToBootTime(7), 7);
  clock.AddReading(10 * kSecond, 10 * kSecond + 1000);
  clock.AddReading(10 * kSecond + 900'000, 10 * kSecond + 5);
  clock.AddReading(20 * kSecond, 20 * kSecond + 3000);
  EXPECT_EQ(clock.ToBootTime(5 * kSecond), 5 * kSecond + 1000);
  EXPECT_EQ(clock.ToBootTime(15 * kSecond), 15 * kSecond + 2000);
  EXPECT_EQ(clock.ToBootTime(30 * kSecond), 30 * kSecond + 3000);
}

class RescuedRingTest : public testing::Test {
 protected:
  static constexpr uint16_t kRawMarker = 1;
  static constexpr uint16_t kConsole = 2;
  static constexpr uint16_t kTick = 3;
  static constexpr size_t kPageSize = 4096;

  RescuedRingTest() {
    boot_.set_boot_id(kBootId);
    boot_.set_ring_size(10 * (kPageSize - 16));
    boot_.set_raw_marker_format(
        Format("raw_data", kRawMarker, "unsigned int id; offset:8; size:4"));
    AddEvent("console", Format("console", kConsole, "char msg[64]; offset:8; size:64"));
    AddEvent("tick", Format("tick", kTick, "int count; offset:8; size:4"));
  }

  static std::string Format(const std::string& name, int id, const std::string& field) {
    return fmt::format(
        "name: {}\nID: {}\nformat:\n field:unsigned short common_type; offset:0; size:2; "
        "signed:0;\n\n field:{}; signed:0;\n",
        name, id, field);
  }

  void AddEvent(const std::string& name, const std::string& format) {
    auto* const event = boot_.add_event();
    event->set_name(name);
    event->set_format(format);
  }

  // With one record, at that second.
  void AddPage(uint32_t cpu, uint64_t second, uint16_t id, std::string body) {
    body.resize(id == kConsole ? 64 : (body.size() + 3) / 4 * 4);
    std::string page;
    const auto put = [&](auto number) {
      page.append(reinterpret_cast<char*>(&number), sizeof(number));
    };
    put(second * kSecond);
    put(uint64_t{4 + 8 + body.size()});
    put(static_cast<uint32_t>((8 + body.size()) / 4));
    put(uint64_t{id});
    (page += body).resize(kPageSize);
    pages_[cpu] += page;
  }

  void AddTicks(uint32_t cpu, std::initializer_list<uint64_t> seconds) {
    for (const uint64_t second : seconds) AddPage(cpu, second, kTick, "tick");
  }

  void Start() { AddPage(0, 1, kRawMarker, StartMarker(kBootId)); }
  RescuedRing Ring() const { return {boot_, PageLayout(), pages_}; }

  static std::vector<uint64_t> Seconds(const RescuedCpu& cpu) {
    std::vector<uint64_t> seconds;
    seconds.reserve(cpu.records.size());
    for (const RescuedRecord& record : cpu.records) seconds.push_back(record.time / kSecond);
    return seconds;
  }

  persistent::SavedBoot boot_;
  std::map<uint32_t, std::string> pages_;
};

TEST_F(RescuedRingTest, ATornPageCostsThatPage) {
  Start();
  // A time from the future, one from the past, a size past the page's end, and a cut record.
  AddTicks(1, {10, 9000, 20, 3, 30, 40, 50, 60});
  pages_[1][5 * kPageSize + 9] = 0x7f;
  pages_[1][6 * kPageSize + 8] = 6;
  const RescuedRing ring = Ring();
  EXPECT_THAT(Seconds(ring.cpus().at(1)), ElementsAre(10, 20, 30, 60));
  EXPECT_EQ(ring.cpus().at(1).torn_pages, 4);
  EXPECT_TRUE(ring.cpus().at(1).records.back().follows_loss);
  EXPECT_EQ(ring.ending().time, 60 * kSecond);
}

TEST_F(RescuedRingTest, ItStartsWhereTheLastFullRingDoes) {
  AddTicks(0, {5, 90});
  EXPECT_EQ(Ring().start_time(), 0);
  AddTicks(1, {20, 21, 22, 23, 24, 25, 26, 27, 28, 29});
  AddTicks(2, {80, 81, 82, 83, 84, 85, 86, 87, 88, 89});
  EXPECT_EQ(Ring().start_time(), 80 * kSecond);
}

TEST_F(RescuedRingTest, ItStartsWhereANewProbesProcessErasedIt) {
  Start();
  JournalEncoder encoder(kBootId);
  encoder.Encode({}, 0);
  AddPage(0, 2, kRawMarker, encoder.Encode({}, 2 * kSecond).at(0));
  EXPECT_EQ(Ring().start_time(), kSecond);
}

TEST_F(RescuedRingTest, TheLastWordsTellHowItEnded) {
  Start();
  AddTicks(1, {7});
  EXPECT_EQ(Ring().ending().kind, end_kind::kSilence);
  AddPage(0, 8, kConsole, "reboot: Restarting system\n");
  EXPECT_EQ(Ring().ending().kind, end_kind::kShutdown);
  AddPage(0, 10, kConsole, "Kernel panic - not syncing: second\n");
  AddPage(1, 9, kConsole, "Kernel panic - not syncing: first\n");
  EXPECT_EQ(Ring().ending().message, "first");
  EXPECT_TRUE(Ring().ending().is_crash());
  AddPage(0, 11, kRawMarker, StopMarker(kBootId));
  EXPECT_EQ(Ring().ending().kind, end_kind::kStop);
}

TEST_F(RescuedRingTest, ARingWithoutItsFirstMarkerIsAnothers) {
  AddTicks(1, {7});
  EXPECT_FALSE(Ring().FitsItsFormats());
  Start();
  EXPECT_TRUE(Ring().FitsItsFormats());
}

TEST_F(RescuedRingTest, AnothersRingMustFitTheFormatsAndIsNoCrash) {
  boot_.clear_boot_id();
  AddTicks(0, {1, 2});
  EXPECT_TRUE(Ring().FitsItsFormats());
  EXPECT_EQ(Ring().ending().kind, 0);
  AddPage(0, 3, kTick, std::string(60, 'x'));
  EXPECT_FALSE(Ring().FitsItsFormats());
}

class BootArgumentsTest : public testing::Test {
 protected:
  std::string Explain(int cpus, uint64_t mebibytes) {
    proc_.Write("/sys/devices/system/cpu/possible", fmt::format("0-{}\n", cpus - 1));
    proc_.Write("/proc/meminfo", fmt::format("MemTotal: {} kB\n", mebibytes << 10));
    return ExplainMissingRing(proc_.procfs(), "tracerd");
  }

  void AddRange(const std::string& start, const std::string& end, const std::string& type) {
    const std::string range = fmt::format("/sys/firmware/memmap/{}/", ranges_++);
    proc_.Write(range + "start", start + "\n");
    proc_.Write(range + "end", end + "\n");
    proc_.Write(range + "type", type + "\n");
  }

  FakeProc proc_;
  int ranges_ = 0;
};

TEST_F(BootArgumentsTest, TheRingLiesInMemoryAndGrowsWithTheCpus) {
  AddRange("0x100000", "0x1fffffff", "System RAM");
  AddRange("0x20000000", "0x3fffffff", "Reserved");
  proc_.Write("/proc/sys/kernel/panic", "0\n");
  EXPECT_THAT(
      Explain(2, 512),
      HasSubstr("memmap=16M$0x10000000 trace_instance=tracerd^traceoff@0x10000000:16M panic=10\n"));
  AddRange("0x40000000", "0xbfffffff", "System RAM");
  proc_.Write("/proc/sys/kernel/panic", "-1\n");
  EXPECT_THAT(
      Explain(64, 65536),
      HasSubstr("memmap=256M$0x40000000 trace_instance=tracerd^traceoff@0x40000000:256M\n"));
}

TEST_F(BootArgumentsTest, WithoutTheFirmwaresMapTheKernelChoosesThePlace) {
  const std::string text = Explain(8, 256);
  EXPECT_THAT(text, HasSubstr("reserve_mem=8M:2M:tracerd trace_instance=tracerd^traceoff@tracerd"));
  EXPECT_THAT(text, HasSubstr("With KASLR"));
  EXPECT_THAT(text, Not(HasSubstr("memmap")));
}

}  // namespace
}  // namespace tracerd
