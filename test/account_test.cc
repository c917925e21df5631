// What must hold of the account on any machine, tried on made ones.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "analysis/memory/account_feed.h"
#include "analysis/memory/memory_results.h"
#include "analysis/reader/trace_loader.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "test/made_machine.h"
#include "test/memory_packets.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

// Writes down all that it hears.
class Transcript : public AccountListener {
 public:
  explicit Transcript(const TraceModel& trace) : trace_(trace) {}

  void OnLedger(const LedgerSample& sample) override {
    ledger = sample;
    Note(sample.ts, fmt::to_string(fmt::join(sample.sizes.values, " ")));
  }
  void OnShare(const MemoryShare& share) override { Note(share.ts, PidOf(share.upid), share.size); }
  void OnProcessEnd(const ProcessMemory& process) override {
    Note(PidOf(process.upid), process.end_ts, process.end_size, process.peak_size,
         NameOf(process.fate), NameOf(process.pattern));
  }
  void OnKill(const Kill& kill) override {
    victims.push_back(PidOf(kill.mark.upid));
    Note(kill.ts, victims.back(), PidOf(kill.grower_upid), kill.growth);
    for (const MemoryOwner& filler : kill.fillers) NoteOwner(filler);
  }
  void OnFatalSignal(const FatalSignal& signal) override { Note(signal.ts, signal.sending.number); }

  void NoteSummary(const AccountSummary& summary) {
    Note(summary.total.peak_ts, summary.total.peak_size);
    for (const ProcessMemory& process : summary.living) OnProcessEnd(process);
    for (const MemoryOwner& owner : summary.list_owners()) NoteOwner(owner);
    for (const CategoryChange& change : summary.changes) Note(change.rise, change.owners_ts);
  }

  std::vector<std::string> lines;
  LedgerSample ledger;
  std::vector<int> victims;

 private:
  int PidOf(uint32_t upid) const {
    return upid == kNone ? 0 : static_cast<int>(trace_.processes[upid].pid);
  }
  void NoteOwner(const MemoryOwner& owner) {
    Note(owner.ts, owner.name, PidOf(owner.upid), owner.size, owner.growth);
  }
  void Note(const auto&... parts) { lines.push_back((fmt::format("{} ", parts) + ...)); }

  const TraceModel& trace_;
};

std::vector<std::string> Replay(const std::shared_ptr<TraceBytes>& bytes) {
  const std::unique_ptr<TraceModel> trace = OrThrow(LoadTrace(bytes, "the trace"));
  Transcript transcript(*trace);
  MemoryAccount account(*trace, WholeWindow(*trace), &transcript);
  AccountFeed(*trace, &account).Finish();
  transcript.NoteSummary(account.Summarize(trace->end_ts));
  return transcript.lines;
}

// An account that follows a recording as its packets come.
struct LiveAccount {
  void Take(const MadeMachine::Packets& packets) {
    MessageView(packets.bytes).ForEachMessage(fields::Trace::kPacket, [&](MessageView packet) {
      loader.AddPacket(packet.bytes());
    });
    loader.ImportBefore(TextTime(packets.time));
    feed.Follow(trace.end_ts);
  }

  TraceLoader loader;
  const TraceModel& trace = loader.trace();
  Transcript transcript{trace};
  MemoryAccount account{trace, {.start_ts = TextTime(MadeMachine::kStart)}, &transcript};
  AccountFeed feed{trace, &account};
};

int64_t SumAtEnd(const AccountSummary& summary, Category category, bool is_explained) {
  int64_t size = 0;
  const std::vector<MemoryOwner> owners = summary.list_owners();
  for (const MemoryOwner& owner : owners) {
    if (owner.ts == owners.back().ts && owner.category == category &&
        owner.is_unexplained() != is_explained)
      size += owner.size;
  }
  return size;
}

class Seeded : public testing::TestWithParam<uint32_t> {
 protected:
  // A poll's time, so that the truth is known.
  double RandomTime(double from, double to) {
    return from + static_cast<double>(random_() % static_cast<uint32_t>((to - from) * 4)) / 4;
  }

  WindowRequest RandomWindow() {
    const double from = RandomTime(1, 40);
    return {.from_time = TextTime(from), .to_time = TextTime(RandomTime(from + 5, 59))};
  }

  const MadeMachine::Truth& TruthAt(std::optional<int64_t> time) const {
    return machine_.TruthAt(MadeMachine::kStart + static_cast<double>(time.value_or(0)) / kSecond);
  }

  std::mt19937 random_{GetParam()};
  const MadeMachine machine_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Account, Seeded, testing::Range(1U, 7U));

TEST_P(Seeded, TheLedgerOwnersAndKillsAreRightAlongTheWay) {
  LiveAccount live;
  int checks = 0;
  for (const MadeMachine::Packets& packets : machine_.packets) {
    const int64_t earlier_poll_ts = live.transcript.ledger.ts;
    live.Take(packets);
    const LedgerSample& ledger = live.transcript.ledger;
    if (ledger.ts == earlier_poll_ts || ++checks % 8 != 0) continue;
    ASSERT_GE(ledger.ts, TextTime(packets.time) - kLookAhead - 2 * kSecond);
    const MadeMachine::Truth& truth = machine_.TruthAt(static_cast<double>(ledger.ts) / kSecond);
    const MadeMachine::Truth& next = machine_.TruthAt(truth.time + 0.25);
    EXPECT_EQ(ledger.sizes[Category::kAnon], truth.anon << 20);
    EXPECT_EQ(ledger.sizes[Category::kShmem], truth.shmem << 20);
    EXPECT_EQ(ledger.sizes[Category::kUnaccounted], 100 << 20);
    // What follows the poll at once may have been applied too.
    EXPECT_THAT(live.transcript.victims, testing::AnyOf(truth.victims, next.victims));
    const AccountSummary summary = live.account.Summarize(ledger.ts);
    if (truth.living == next.living) {
      EXPECT_NEAR(SumAtEnd(summary, Category::kAnon, true) >> 20, truth.anon,
                  2 * std::ssize(truth.living));
    }
    // A writer's sample lags by two MiB, and errs by two.
    EXPECT_LE(SumAtEnd(summary, Category::kShmem, false) >> 20, truth.shmem / 4 + 12);
  }
  EXPECT_GT(checks, 200);
}

TEST_P(Seeded, LiveEqualsReplayed) {
  LiveAccount live;
  for (const MadeMachine::Packets& packets : machine_.packets) live.Take(packets);
  live.loader.ImportBefore(INT64_MAX);
  live.feed.Finish();
  live.transcript.NoteSummary(live.account.Summarize(live.trace.end_ts));
  EXPECT_EQ(live.transcript.victims, machine_.truths.back().victims);
  EXPECT_EQ(live.transcript.lines, Replay(TraceBytes::CopyOf(machine_.File())));
}

TEST_P(Seeded, OneFileEqualsTheSameRunInMany) {
  std::vector<TraceBytes::Piece> pieces;
  for (double from = MadeMachine::kStart; from < MadeMachine::kEnd;) {
    const double until = std::min(RandomTime(from + 1, from + 15), MadeMachine::kEnd);
    const auto file = TraceBytes::CopyOf(machine_.File(std::exchange(from, until), until));
    pieces.push_back({file->bytes(), file});
  }
  EXPECT_EQ(Replay(TraceBytes::Join(pieces)), Replay(TraceBytes::CopyOf(machine_.File())));
}

TEST_P(Seeded, AWindowsPartsAddUp) {
  for (int round = 0; round < 4; ++round) {
    const WindowRequest window = RandomWindow();
    const QueryableTrace trace = QueryableTrace::FromBytes(machine_.File(), window);
    const int64_t growth = (TruthAt(window.to_time).shmem - TruthAt(window.from_time).shmem) << 20;
    EXPECT_EQ(trace.Number("select rise from memory_change where category = 'shmem'"), growth);
    // No file shrinks, but a writer's estimate may, by its error.
    for (const char* parts : {"inventory_change", "main_owner", "memory_owner"}) {
      EXPECT_LE(trace.Number(fmt::format(
                    "select cast(total(max(growth, 0)) as int) from {} where category = 'shmem' "
                    "and name is not null {}",
                    parts, parts == std::string("memory_owner") ? "and ts = trace_end()" : "")),
                growth + (4 << 20))
          << parts;
    }
    EXPECT_EQ(trace.Number("select coalesce(sum(change), 0) >> 20 from memory_share"),
              TruthAt(window.to_time).anon);
    EXPECT_EQ(trace.Number("select count(*) from kill"),
              TruthAt(window.to_time).victims.size() - TruthAt(window.from_time).victims.size());
    EXPECT_EQ(trace.Rows("select ts, value from counter"),
              trace.Rows("select ts, value from counters"));
  }
}

TEST_P(Seeded, OwnersNeverExceedTheirCategory) {
  for (const WindowRequest& window : {WindowRequest(), RandomWindow(), RandomWindow()}) {
    const QueryableTrace trace = QueryableTrace::FromBytes(machine_.File(), window);
    const MemoryResults& memory = trace.database().memory();
    std::map<int64_t, ByCategory<int64_t>> sums;
    for (const MemoryOwner& owner : memory.summary.list_owners())
      sums[owner.ts][owner.category] += owner.size;
    for (const Kill& kill : memory.kills) sums.erase(kill.ts);
    ASSERT_FALSE(sums.empty());
    for (const auto& [ts, sum] : sums) {
      const MadeMachine::Truth& before = machine_.TruthAt(static_cast<double>(ts) / kSecond);
      const MadeMachine::Truth& after =
          ts == TextTime(before.time) ? before : machine_.TruthAt(before.time + 0.25);
      EXPECT_LE(sum[Category::kShmem], after.shmem << 20) << ts;
      EXPECT_LE(sum[Category::kAnon], std::max(before.anon, after.anon) << 20) << ts;
    }
  }
}

// The pages of a family are charged once, however its members come, shrink and go.
TEST_P(Seeded, ForkedPagesAreChargedToTheEldestThatHasThem) {
  const TraceModel trace;
  ForkedPages pages(trace, [](uint32_t) {});
  std::vector<int64_t> sizes = {1000};
  for (uint32_t child = 1; child < 40; ++child) {
    sizes.push_back(1 + static_cast<int64_t>(random_() % 1000));
    pages.Fork(0, 0, sizes[0], child, sizes[child]);
  }
  for (int step = 0; step < 200; ++step) {
    const uint32_t changed = random_() % sizes.size();
    sizes[changed] = random_() % 4 == 0 ? 0 : sizes[changed] * 3 / 4;
    pages.LimitTo(0, changed, sizes[changed]);
    int64_t held_by_elders = 0;
    for (uint32_t upid = 0; upid < sizes.size(); ++upid) {
      ASSERT_EQ(pages.Borrowed(upid), std::min(sizes[upid], held_by_elders));
      held_by_elders = std::max(held_by_elders, sizes[upid]);
    }
  }
}

TEST(TwoWriters, AWindowHasOnlyWhatGrewInIt) {
  const QueryableTrace trace =
      QueryableTrace::FromFile("test/data/two-writers.pftrace",
                               WindowRequest{.from_time = 5 * kSecond, .to_time = 8 * kSecond});
  const CategoryChange& shmem = trace.database().memory().FindChange("shmem");
  EXPECT_EQ(shmem.rise >> 20, 109);
  EXPECT_EQ(shmem.released, 0);
  // Each wrote about 18 MiB a second.
  EXPECT_EQ(
      trace.Rows("select o.name, program, growth >> 20 between 50 and 58 from main_owner o "
                 "join process using (upid) where category = 'shmem' and growth > 4e6 order by 1"),
      "/mnt/spool.bin mystery 1; framepool neighbour 1");
}

TEST(TwoWriters, ACgroupsLedgerHasWhatFilledItAtAKill) {
  EXPECT_EQ(QueryableTrace::FromFile("test/data/two-writers.pftrace",
                                     WindowRequest{.cgroup = "shop.service"})
                .Rows("select round(sum(size) / 1048576.0) from memory_ledger where ts = (select "
                      "ts from kill)"),
            "100");
}

}  // namespace

}  // namespace tracerd
