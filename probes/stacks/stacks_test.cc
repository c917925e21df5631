#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "probes/bpf/bpf_object.h"
#include "probes/ftrace/ring_hub.h"
#include "probes/stacks/code_maps.h"
#include "probes/stacks/held_memory.h"
#include "probes/stacks/probe_budget.h"
#include "probes/stacks/stack_assembler.h"
#include "probes/unwinder/heap_regions.h"
#include "probes/unwinder/jit_names.h"
#include "protos/trace_format.h"
#include "test/fake_tracefs.h"
#include "test/source_fixture.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each as "PATH START-END+OFFSET since TIME".
std::vector<std::string> RegionsOf(const CodeMaps& maps, int32_t pid, uint64_t time) {
  std::vector<std::string> regions;
  for (const CodeMaps::Region& region : *maps.ProgramAt(pid, time)->regions)
    regions.push_back(fmt::format("{} {}-{}+{} since {}", *region.path, region.start, region.end,
                                  region.offset, region.since));
  return regions;
}

TEST(CodeMaps, NewCodeCutsOldAndTheSameCodeKeepsItsAge) {
  CodeMaps maps;
  maps.Map(1, 7, {.start = 100, .end = 400, .offset = 1000, .inode = 1, .path = "old"});
  maps.Map(2, 7, {.start = 200, .end = 300, .inode = 2, .path = "new"});
  maps.Map(3, 7, {.start = 200, .end = 300, .inode = 2, .path = "new"});
  EXPECT_THAT(
      RegionsOf(maps, 7, 9),
      ElementsAre("old 100-200+1000 since 1", "new 200-300+0 since 2", "old 300-400+1200 since 1"));
}

TEST(CodeMaps, AStackFindsTheProgramOfItsTimeUntilThatIsForgotten) {
  CodeMaps maps;
  maps.Describe(7, 1, ParseMemoryMaps("10-20 r-xp 0 08:01 5 /bin/my sh\n30-40 rw-p 0 00:00 0\n"));
  maps.Follow({7});
  maps.Fork(10, 7, 8);
  maps.Exec(20, 8);
  maps.Map(21, 8, {.start = 1, .end = 2, .inode = 6, .path = "/bin/ls"});
  EXPECT_THAT(RegionsOf(maps, 8, 15), ElementsAre("/bin/my sh 16-32+0 since 0"));
  EXPECT_THAT(RegionsOf(maps, 8, 25), ElementsAre("/bin/ls 1-2+0 since 21"));
  EXPECT_THAT(maps.followed(), ElementsAre(7, 8));
  maps.ForgetEarlierPrograms(22);
  EXPECT_EQ(maps.ProgramAt(8, 15), nullptr);
  // A stranger's child gets the ID.
  maps.Fork(40, 1, 8);
  maps.Forget(8, 30);
  EXPECT_THAT(RegionsOf(maps, 8, 45), ElementsAre());
  EXPECT_THAT(maps.followed(), ElementsAre(7));
}

TEST(StackAssembler, ChunksOfTwoThreadsAreSortedOutAndHolesAreZero) {
  StackAssembler assembler;
  const auto begin = [&](uint32_t tid) {
    StackMessage message{.kind = kStackBegun, .tid = tid, .time = 5};
    message.registers[OwnRegisterLayout().stack_pointer] = 2 * kStackChunkSize - 2;
    assembler.Add(BytesOf(message));
  };
  const auto add_chunk = [&](uint32_t tid, uint64_t index, char filling) {
    StackChunk chunk{.kind = kStackContinued, .tid = tid, .address = index * kStackChunkSize};
    std::ranges::fill(chunk.bytes, filling);
    assembler.Add(BytesOf(chunk));
  };
  begin(1);
  begin(2);
  add_chunk(1, 1, 'a');
  add_chunk(2, 1, 'b');
  add_chunk(1, 3, 'c');
  EXPECT_EQ(assembler.Take(1, 5)->stack.user.memory(),
            "aa" + std::string(kStackChunkSize, '\0') + std::string(kStackChunkSize, 'c'));
  assembler.DropBefore(6);
  EXPECT_FALSE(assembler.Take(2, 5));
}

// Plays a process whose probes cost a microsecond each, a tenth of a second at a time.
class ProbeBudgetTest : public testing::Test {
 protected:
  // Both are shares: of a CPU that it gets, and of that time which goes to probes.
  void Run(int tenths, uint64_t cpu_percent, uint64_t probe_percent) {
    for (int tenth = 0; tenth < tenths; ++tenth) {
      totals_.time += 100 * kNanosPerMilli;
      totals_.cpu_time += cpu_percent * kNanosPerMilli;
      totals_.use.entries += cpu_percent * probe_percent * 10;
      budget_.Update(totals_);
    }
  }

  ProbeBudget::Totals totals_{.cpu_time = 50 * kNanosPerSecond, .time = 70 * kNanosPerSecond};
  ProbeBudget budget_{25, 1000, totals_};
};

TEST_F(ProbeBudgetTest, ABurstIsAllowedAndQuietTimeIsNotSavedUp) {
  Run(9, 100, 100);
  Run(600, 100, 1);
  EXPECT_FALSE(budget_.is_spent());
  Run(14, 100, 100);
  EXPECT_TRUE(budget_.is_spent());
  EXPECT_EQ(budget_.cost(), 2900 * kNanosPerMilli);
}

TEST_F(ProbeBudgetTest, AProcessWithAFifthOfACpuIsLetGoWithinThreeSeconds) {
  Run(600, 20, 24);
  EXPECT_FALSE(budget_.is_spent());
  Run(30, 20, 100);
  EXPECT_TRUE(budget_.is_spent());
}

TEST_F(ProbeBudgetTest, AProcessWithACpuOfItsOwnMayRunAWholeSecondAhead) {
  Run(65, 100, 40);
  EXPECT_FALSE(budget_.is_spent());
  Run(2, 100, 40);
  EXPECT_TRUE(budget_.is_spent());
}

TEST_F(ProbeBudgetTest, SleepPaysNothingOff) {
  for (int burst = 0; burst < 3; ++burst) {
    EXPECT_FALSE(budget_.is_spent());
    Run(5, 100, 100);
    Run(100, 0, 0);
  }
  EXPECT_TRUE(budget_.is_spent());
}

TEST(HeapRegions, GlibcsHeapsAreToldFromOtherMappings) {
  const HeapRegions heaps(
      "1000-2000 rw-p 0 00:00 0 [heap]\n"
      "4000000-4100000 rw-p 0 00:00 0\n4100000-8000000 ---p 0 00:00 0\n"
      "c000000-c100000 rw-p 0 00:00 0\n");
  EXPECT_TRUE(heaps.Overlap(0x1800, 0x1900));
  EXPECT_TRUE(heaps.Overlap(0x4000000, 0x4001000));
  EXPECT_FALSE(heaps.Overlap(0xc000000, 0xc001000));
}

TEST(JitNames, NewerCodeReplacesOlderAndAnUnfinishedLineWaits) {
  JitNames names;
  names.AddText("100 10 old\r\n108 4 older\nnonsense\n0x100 0x20 new one\n200 1");
  EXPECT_EQ(names.Find(0x109), "new one");
  EXPECT_EQ(names.Find(0x120), "");
  names.AddText("0 last\n");
  EXPECT_EQ(names.Find(0x20f), "last");
}

// Its stacks are the kernel's, which need no unwinder. Function N is at address N * 16.
class HeldMemoryTest : public SourceTest {
 protected:
  static constexpr uint64_t kFunctions = 160;

  void SetUp() override {
    std::string symbols;
    for (uint64_t function = 0; function <= kFunctions; ++function)
      symbols += fmt::format("{:x} T f{}\n", AddressOf(function) - 1, function);
    proc_.Write("/proc/kallsyms", symbols);
    auto tracefs = std::make_unique<FakeTracefs>(std::vector<std::string>());
    tracefs->proc = proc_.procfs().PathOf("/proc");
    hub_ = MakeRingHub(&loop_, std::move(tracefs));
    settings_.memory.emplace();
    Start(&stacks_.emplace(context_, hub_->Symbols()));
    stacks_->WantKernelNames();
    held_.emplace(context_, &*stacks_, 100);
  }

  static uint64_t AddressOf(uint64_t function) { return 0xffff000000000001 + function * 16; }

  void Hold(uint64_t address, uint64_t caller, uint64_t function) {
    const HeldMemory::BlockId block(0, address);
    held_->Hold({&block, 1}, HeldMemory::Amount::OfSample(25, 100), kKernelHeap, 1,
                {.kernel = {AddressOf(function), AddressOf(caller)}});
  }

  void Flush() {
    bool is_done = false;
    held_->Flush([&] { is_done = true; });
    RunUntil(&loop_, [&] { return is_done; });
    for (const Written& record : Take()) {
      if (record.header.kind != RecordKind::kBaseline) bytes_ += record.packet;
    }
  }

  std::string Rows(const std::string& sql) const {
    return QueryableTrace::FromBytes(bytes_).Rows(sql);
  }

  std::unique_ptr<RingHub> hub_;
  std::optional<StackSource> stacks_;
  std::optional<HeldMemory> held_;
  std::string bytes_;
};

TEST_F(HeldMemoryTest, ASiteThatEmptiesAndFillsAgainHasOnlyWhatItHoldsNow) {
  Hold(1, 0, 1);
  Hold(2, 0, 2);
  Hold(3, 0, 3);
  held_->Release({0, 3});
  Flush();
  held_->Release({0, 1});
  Flush();
  Hold(1, 0, 1);
  // Its release was not seen.
  Hold(2, 0, 1);
  Flush();
  EXPECT_EQ(
      Rows("select stack_str(callsite_id), size, count, error from memory_site where size > 0"),
      "f0;f1 200 8 122");
  EXPECT_EQ(Rows("select count(*) from stack_profile_frame where name = 'f3'"), "0");
}

TEST_F(HeldMemoryTest, StacksOfWhatWasGivenBackCrowdOutNoOthers) {
  const RawStack large{.kernel = std::vector<uint64_t>(8 << 10)};
  for (int job = 0; job < 1100; ++job)
    stacks_->Name({.stack = large, .is_wanted = [] { return false; }});
  Hold(1, 0, 1);
  Flush();
  EXPECT_EQ(Rows("select stack_str(callsite_id), size from memory_site"), "f0;f1 100");
}

TEST_F(HeldMemoryTest, WhenTheTableOfStacksIsFullThatIsSaidAndNothingIsLost) {
  for (uint64_t caller = 0; caller < kFunctions; ++caller) {
    for (uint64_t function = 0; function < kFunctions; ++function)
      Hold(caller * kFunctions + function, caller, function);
    if (caller % 8 == 7) Flush();
  }
  EXPECT_EQ(Rows("select count(*), sum(size), sum(size) filter (where stack_str(callsite_id) = "
                 "'[other stacks]') from memory_site"),
            "20001 2560000 560000");
  EXPECT_THAT(service_.setup.warning(), ElementsAre(HasSubstr("the bound of 20,000 stacks")));
}

}  // namespace
}  // namespace tracerd
