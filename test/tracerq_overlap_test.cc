// tracerq on files of one recording that repeat each other. Times are in seconds.

#include <fmt/format.h>

#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "protos/wire_writer.h"
#include "test/proto_view.h"
#include "test/series_packets.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

constexpr const char* kEvents = "select count(*) from ftrace_event";
constexpr const char* kPolls = "select count(*) from counters where name = 'MemFree'";
constexpr const char* kLosses =
    "select name, value from stats where severity = 'data_loss' and value > 0 order by name";

std::string Event(double time, const std::string& payload = "print { buf: 'x' }", int cpu = 0) {
  return EncodeTrace(TextEvent(TextTime(time), 7, payload, cpu));
}

// These two have one for each second before `until`.
std::string Events(int from, int until, int cpu = 0) {
  std::string packets;
  for (int second = from; second < until; ++second)
    packets += Event(second + 0.5, "print { buf: 'x' }", cpu);
  return packets;
}

std::string Polls(int from, int until) {
  std::string text;
  for (int second = from; second < until; ++second)
    text += TextMeminfo(second + 0.5, {{"MEM_FREE", second}});
  return EncodeTrace(text);
}

std::string Own(const std::string& fields) {
  return EncodeTrace(fmt::format("packet {{ tracerd {{ {} }} }}", fields));
}

// As the service stamps it, after the sequence.
std::string Baseline(double time, int pid) {
  const std::string unstamped = EncodeTrace(fmt::format(
      "packet {{ process_stats {{ processes {{ pid: {} rss_anon_kb: 4 vm_rss_kb: 4 }} }} "
      "trusted_packet_sequence_id: 2 }}",
      pid));
  WireWriter out;
  out.Message(fields::Trace::kPacket, [&] {
    out.Append(MessageView(unstamped).Text(fields::Trace::kPacket));
    out.Integer(fields::TracePacket::kTimestamp, TextTime(time));
  });
  return out.bytes();
}

class OverlapTest : public ShellTest {
 protected:
  static std::string Head(int from) {
    constexpr int kStart = 100;
    return EncodeTrace(MadeRecording{"a", kStart}.Head(from == kStart ? 0 : from));
  }

  void WritePart(const std::string& name, int from, int until, const std::string& packets) {
    Write("a/" + name, Head(from) + packets + EncodeTrace(MadeRecording::Tail(until)));
  }

  std::string Rows(const std::string& trace, const std::string& sql) const {
    return Sh(
        fmt::format("tracerq query --format csv {} \"{}\" >rows; tail -n +2 rows", trace, sql));
  }

  // From the folder, from its files joined backwards, and from an export.
  void Expect(const std::string& sql, const std::string& rows) {
    Sh("cat $(ls -r a/*) >joined; rm -f export; tracerq export --format perfetto a -o export");
    for (const std::string trace : {"a", "joined", "export"})
      EXPECT_EQ(Rows(trace, sql), rows) << trace << ": " << sql;
  }
};

TEST_F(OverlapTest, RealSnapshotsOfARingThatHasNotWrappedAreTheLastOfThem) {
  Sh("mkdir a; cp $PROJECT/test/data/crash-loop.snapshot-* a");
  Expect("select count(*) from kill", "3");
  for (const std::string table : {"ftrace_event", "counter", "process", "thread", "memory_owner"}) {
    const std::string sql = "select count(*) from " + table;
    Expect(sql, Rows("a/crash-loop.snapshot-3.pftrace", sql));
  }
}

TEST_F(OverlapTest, ACrashLoopInASeriesIsOneFindingWithClockTimes) {
  EXPECT_THAT(Sh("mkdir a; cp $PROJECT/test/data/crash-loop.snapshot-* a; tracerq report --format "
                 "json a | jq -r '.findings[] | select(.kind == \"kill\").text'"),
              testing::MatchesRegex("[^\n]* crash loop: [^\n]* 3 times, about every 6.. s, until "
                                    "20[-0-9]+ [:0-9]+ UTC[^\n]*"));
}

TEST_F(OverlapTest, EachCpuIsCutAtItsOwnTime) {
  WritePart("1", 100, 120, Events(100, 120, 0) + Events(100, 117, 1));
  WritePart("2", 115, 130, Events(115, 130, 0) + Events(112, 130, 1));
  Expect("select cpu, count(*) from ftrace_event group by cpu", "0,30\n1,30");
}

TEST_F(OverlapTest, EqualEventsOfOneFileAllCount) {
  WritePart("1", 100, 120, Event(119) + Event(119));
  WritePart("2", 110, 130, Event(119) + Event(119) + Event(119) + Event(119, "print { buf: 'y' }"));
  Expect(kEvents, "4");
}

TEST_F(OverlapTest, ASlowBufferFillsTheGapsBetweenSnapshots) {
  for (const int end : {120, 160, 200, 240})
    WritePart(std::to_string(end), end - 10, end, Polls(100, end) + Events(end - 10, end));
  Expect(kEvents, "40");
  Expect(kPolls, "140");
}

TEST_F(OverlapTest, ASnapshotAddsToRotatedFilesOnlyWhatTheyLack) {
  for (const int from : {120, 140, 180, 200, 220, 240, 260})
    WritePart(std::to_string(from), from, from + 20,
              Polls(from, from + 20) + Events(from, from + 20));
  WritePart("snapshot", 235, 265, Polls(100, 265) + Events(235, 265));
  Expect(kEvents, "140");
  Expect(kPolls, "180");
  EXPECT_EQ(Rows("a", kLosses), "series_gap_seconds,20");
}

TEST_F(OverlapTest, ALatePacketOfARotatedFileIsKept) {
  for (const int from : {100, 120, 140})
    WritePart(std::to_string(from), from, from + 20, Event(from));
  WritePart("160", 160, 180, Polls(105, 106));
  Expect(kPolls, "1");
}

TEST_F(OverlapTest, ALossCountsOnceAndWhatAnotherFileHasIsNone) {
  const auto losses = [](int overrun, int overwritten) {
    return Own(
        fmt::format("loss {{ cause: KERNEL_OVERRUN events: {} }} "
                    "loss {{ cause: BUFFER_OVERWRITTEN events: {} }}",
                    overrun, overwritten));
  };
  WritePart("1", 100, 120, Events(100, 120) + losses(5, 0));
  WritePart(
      "2", 120, 140,
      Own("earlier_loss { cause: KERNEL_OVERRUN events: 5 }") + Events(120, 140) + losses(9, 0));
  WritePart("3", 125, 135, Events(125, 135) + losses(7, 25));
  Expect(kLosses, "lost_events_kernel_overrun,9");

  WritePart("4", 143, 150, Events(143, 150) + losses(9, 43));
  Expect("select value from stats where name = 'lost_events_buffer_overwritten'", "3");
}

TEST_F(OverlapTest, ABundleThatOneFileIsCutOffInCountsOnce) {
  const std::string bundle = EncodeTrace(R"(packet { ftrace_events { cpu: 1
      event { timestamp: 111000000000 pid: 7 print { buf: 'x' } }
      event { timestamp: 112000000000 pid: 7 print { buf: 'y' } } } })");
  WritePart("whole", 105, 120, bundle);
  for (const int from : {100, 110}) {
    Write("a/cut", Head(from) + Event(110.5) + bundle.substr(0, bundle.size() - 3));
    Expect("select cpu, count(*) from ftrace_event group by cpu", "0,1\n1,2");
  }
}

TEST_F(OverlapTest, TheSizeAtTheHeadOfAFileDoesNotBringAnEndedProcessBack) {
  const std::string name = EncodeTrace(
      "packet { timestamp: 101000000000 process_tree { processes { pid: 8 cmdline: 'job' } } }");
  WritePart("1", 100, 120, name + Event(119, "sched_process_free { pid: 8 }"));
  WritePart("2", 120, 140, name + Baseline(120, 8) + Event(130));
  Expect("select name from process where pid = 8", "job");
}

TEST_F(OverlapTest, TheSizesAtTheHeadAreKeptOnlyAfterAGap) {
  WritePart("1", 110, 120, Baseline(110, 8) + Event(111));
  WritePart("2", 115, 130, Baseline(115, 8) + Event(121));
  WritePart("3", 140, 150, Baseline(140, 8) + Event(141));
  Expect("select distinct ts / 1e9 from counter", "110\n140");
}

TEST_F(OverlapTest, AnUnfinishedFileIsNoCopyOfAShorterSnapshot) {
  Write("a/unfinished", Head(100) + Events(100, 190));
  for (const int from : {100, 130, 160})
    WritePart(std::to_string(from), from, from + 10, Events(from, from + 10));
  Expect(kEvents, "90");
  Sh("head -c -40 a/130 >a/copy");
  EXPECT_THAT(Try("tracerq info a").err, HasSubstr("a/copy is left out, since a/130 has the same"));
}

}  // namespace
}  // namespace tracerd
