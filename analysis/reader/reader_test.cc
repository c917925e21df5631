// Every encoding that a trace can have, and each kind of damage.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>
#include <zstd.h>

#include "analysis/reader/limits.h"
#include "analysis/reader/perfetto/bundle_queue.h"
#include "analysis/reader/trace_loader.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"
#include "protos/wire_writer.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

constexpr uint32_t kCpuIdleNumber = 13;
constexpr const char* kTimes = "select ts from ftrace_event";

std::string EventAt(int64_t ts) { return EncodeTrace(TextEvent(ts, 1, "cpu_idle { state: 1 }")); }

std::string Packet(uint32_t field, std::string_view content) {
  WireWriter out;
  out.Message(1, [&] { out.Bytes(field, content); });
  return std::string(out.bytes());
}

std::string Sync() { return Packet(fields::TracePacket::kSynchronizationMarker, kSyncMarker); }

std::string Zstd(const std::string& bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return Packet(fields::TracePacket::kZstdCompressedPackets, packed);
}

std::string Deflate(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return Packet(fields::TracePacket::kCompressedPackets, packed.substr(0, size));
}

std::string Refusal(const std::string& bytes) {
  return LoadTrace(TraceBytes::CopyOf(bytes), "f").status().message();
}

TEST(Reader, ReadsBothCompressions) {
  EXPECT_EQ(
      QueryableTrace::FromBytes(Zstd(EventAt(3) + EventAt(4)) + EventAt(2) + Deflate(EventAt(1)))
          .Rows(kTimes),
      "1; 2; 3; 4");
}

TEST(Reader, MergesBundlesFromManyBatches) {
  constexpr int kCpus = 3, kPerBundle = 1000,
                kBundles = 8 * BundleQueue::kEventsPerBatch / kPerBundle;
  WireWriter out;
  for (int bundle = 0; bundle < kBundles / kCpus * kCpus; ++bundle) {
    const int cpu = bundle % kCpus;
    WireWriter events;
    events.Integer(fields::FtraceEventBundle::kCpu, cpu);
    for (int row = bundle / kCpus * kPerBundle; row < (bundle / kCpus + 1) * kPerBundle; ++row) {
      events.Message(fields::FtraceEventBundle::kEvent, [&] {
        events.Integer(fields::FtraceEvent::kTimestamp, 1 + row * kCpus + cpu);
        events.Message(kCpuIdleNumber, [&] { events.Integer(1, row); });
      });
    }
    out.Append(Packet(fields::TracePacket::kFtraceEvents, events.bytes()));
  }
  const QueryableTrace trace = QueryableTrace::FromBytes(std::string(out.bytes()));
  EXPECT_EQ(trace.Rows("select count(*), sum(ts != id + 1 or cpu != id % 3 or "
                       "extract_arg(id, 'state') != id / 3) from ftrace_event"),
            "129000 0");
}

TEST(Reader, ASmallBundleDoesNotKeepTheMemoryOfALargeOne) {
  std::vector<IndexedBundle> bundles(8, {.event_count = BundleQueue::kEventsPerBatch});
  bundles.resize(100, {.event_count = 2});
  BundleQueue queue(bundles);
  for (const IndexedBundle& indexed : bundles) {
    DecodedBundle bundle = queue.Take();
    EXPECT_LE(bundle.events.capacity(), indexed.event_count * BundleQueue::kMostSlack);
    queue.GiveBack(std::move(bundle));
  }
}

// The first switch does not say who ran before it, and is left out.
TEST(Reader, ReadsPerfettosCompactSched) {
  const QueryableTrace trace = QueryableTrace::FromText(
      R"(packet { ftrace_events { cpu: 1 compact_sched { intern_table: ['a', 'b']
      switch_timestamp: [1, 9, 5] switch_prev_state: [0, 0, 1] switch_next_pid: [0, 7, 8]
      switch_next_prio: [120, 120, 100] switch_next_comm_index: [0, 0, 1]
      waking_timestamp: 12 waking_pid: 8 waking_target_cpu: 1 waking_prio: 100 waking_comm_index: 1 } } })");
  EXPECT_EQ(
      trace.Rows("select ts, dur, name, end_state from sched join thread using (utid) order by ts"),
      "10 5 a S; 15 -1 b NULL");
  EXPECT_EQ(trace.Text(1), "sched_waking: comm=b pid=8 prio=100 target_cpu=001");
}

TEST(Reader, ReadsPerfettosGenericEvents) {
  const QueryableTrace trace =
      QueryableTrace::FromText(TextEvent(1, 1,
                                         "generic { event_name: 'odd' field { name: 'ts' "
                                         "int_value: -1 } field { name: 's' str_value: 'x' } }"));
  EXPECT_EQ(trace.Rows("select ts, ts_, s from \"generic/odd\""), "1 -1 x");
}

TEST(Reader, NamesGfpFlagsByReleaseWhereThereIsNoFormat) {
  const QueryableTrace trace = QueryableTrace::FromText(
      TextRelease("4.4.1") + TextEvent(1, 1, "mm_page_alloc { gfp_flags: 37748928 }"));
  EXPECT_EQ(trace.Text(0), "mm_page_alloc: gfp_flags=GFP_KERNEL");
  EXPECT_EQ(trace.Rows("select value from stats where name = 'ftrace_print_fallback'"), "1");
}

TEST(Damage, ACutAnywhereKeepsThePacketsBeforeIt) {
  const std::string whole = Sync() + EventAt(1);
  const std::string last = EventAt(2);
  for (size_t size = 1; size < last.size(); ++size) {
    const QueryableTrace trace = QueryableTrace::FromBytes(whole + last.substr(0, size));
    EXPECT_EQ(trace.Rows(kTimes), "1");
    EXPECT_THAT(trace.Troubles(), HasSubstr("truncated_packets 1"));
  }
}

TEST(Damage, ReadingResumesAtTheNextSyncMarker) {
  const QueryableTrace trace =
      QueryableTrace::FromBytes(EventAt(1) + std::string(100, '\xff') + Sync() + EventAt(2));
  EXPECT_EQ(trace.Rows(kTimes), "1; 2");
  EXPECT_THAT(trace.Troubles(), HasSubstr("damaged_bytes_skipped"));
}

TEST(Damage, ALengthThatSwallowsLaterPacketsCostsOnlyTheStretch) {
  const QueryableTrace trace =
      QueryableTrace::FromBytes(EventAt(1) + "\x0a\xff\x7f" + Sync() + EventAt(2));
  EXPECT_EQ(trace.Rows(kTimes), "1; 2");
  EXPECT_NE(trace.Troubles(), "");
}

TEST(Damage, ABadCompressedPacketCostsOnlyItself) {
  const QueryableTrace trace = QueryableTrace::FromBytes(
      EventAt(1) + Packet(fields::TracePacket::kCompressedPackets, "nonsense") + EventAt(2));
  EXPECT_EQ(trace.Rows(kTimes), "1; 2");
  EXPECT_EQ(trace.Troubles(), "damaged_compressed_packets 1");
}

TEST(Damage, ABadEventCostsOnlyItself) {
  const QueryableTrace trace = QueryableTrace::FromBytes(
      EventAt(1) + Packet(fields::TracePacket::kFtraceEvents, "\x08\x01\x12\x02\x08\xff") +
      EventAt(2));
  EXPECT_EQ(trace.Rows(kTimes), "1; 2");
  EXPECT_EQ(trace.Troubles(), "malformed_events 1");
}

TEST(Damage, AFileThatIsNoTraceSaysSo) {
  for (const char* bytes :
       {"hello, world\n", "\n\n# a config\nbuffers {}\n", "{\"traceEvents\": []}"})
    EXPECT_THAT(Refusal(bytes), HasSubstr("not a")) << bytes;
  EXPECT_THAT(Refusal(""), HasSubstr("empty"));
}

TEST(Limits, NestingAndDecompressedSizeAreRefused) {
  EXPECT_THAT(Refusal(Zstd(Zstd(EventAt(1)))), HasSubstr("limit"));
  EXPECT_THAT(Refusal(Zstd(std::string(65 << 20, '\0'))), HasSubstr("limit"));
}

}  // namespace
}  // namespace tracerd
