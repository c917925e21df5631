// tracerd's command line, on a dump. It needs no root.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class TracerdTest : public ShellTest {
 protected:
  void SetUp() override {
    ShellTest::SetUp();
    Sh("ln -s $PROJECT/kernel_formats/x86_64-6.12 kernel");
  }
};

TEST_F(TracerdTest, AMistakeInAConfigHasItsPlaceAndLeavesNoFile) {
  Write("c.pbtxt", "buffers {\n  sise_kb: 1 }");
  const Outcome outcome = Try("tracerd -c c.pbtxt --tracefs kernel");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("c.pbtxt:2:3"), HasSubstr("sise_kb"), HasSubstr("size_kb")));
  EXPECT_EQ(Sh("ls"), "c.pbtxt\nkernel");
}

TEST_F(TracerdTest, BadUsageIsStatusTwo) {
  for (const std::string arguments :
       {"", "--nonsense", "memory -t soon", "memory -b 1", "memory --follow", "-c missing.pbtxt",
        "memory --", "stop", "memory --reader splice"}) {
    const Outcome outcome = Try("tracerd " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, testing::StartsWith("tracerd: ")) << arguments;
  }
}

TEST_F(TracerdTest, AMistakeInAFlagNamesTheFlag) {
  const std::pair<const char*, const char*> cases[] = {
      {"--rotate-size 1kb", "--rotate-size must be at least 16 KiB"},
      {"--rotate-time 5ms", "--rotate-time must be at least 100 ms"},
      {"-s 1kb", "--size must be at least 16 KiB"},
      {"-s 1mb --rotate-time 1s", "--size ends a recording"},
      {"-b 1kb", "--buffer must be at least 4 KiB"},
      {"--name $'a\\nb'", "--name must be"},
      {"-a 'a b'", "--app \"a b\""},
      {"a/b/c", "the event \"a/b/c\""},
      {"--filter 'a b if c'", "--filter must name an event"},
      {"--trigger-on 'a b'", "--trigger-on must name an event"},
      {"--trigger-on 'a if b'", "the condition of --trigger-on is not valid"},
      {"--pass-status", "--pass-status needs -- COMMAND"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = Try(std::string("tracerd --tracefs kernel memory ") + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(TracerdTest, RotationToStandardOutputIsWhatCatWouldJoin) {
  Sh(R"(set -o pipefail
    record() { tracerd -q --tracefs kernel --rotate-size 16kb '*/*' "$@"; }
    record -o a.pftrace; cat a.*.pftrace >joined.pftrace
    record -o - | { sleep 1; dd bs=512 status=none; } >piped.pftrace)");
  // It takes more than the pipe holds to keep one file waiting for another.
  EXPECT_GT(Read("joined.pftrace").size(), 96 << 10);
  EXPECT_GE(std::stoi(Sh("ls a.*.pftrace | wc -l")), 3);
  EXPECT_EQ(Try("cmp joined.pftrace piped.pftrace").status, 0);
}

TEST_F(TracerdTest, RotationEndsWhenItsReaderHasGone) {
  const Outcome outcome = Try(R"(set -o pipefail
    tracerd --tracefs kernel --rotate-size 16kb '*/*' -o - | sleep 1)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("wrote standard output: "),
                                 testing::EndsWith("cannot write the trace: Broken pipe\n")));
}

TEST_F(TracerdTest, WhatNeedsFilesIsRefusedOnStandardOutput) {
  for (const auto& [flags, message] : {std::pair("--rotate-time 1s --keep 2", "--keep"),
                                       {"--trigger-on oom/mark_victim", "triggered snapshot"}}) {
    const Outcome outcome = Try(std::string("tracerd --tracefs kernel memory -o - ") + flags);
    EXPECT_EQ(outcome.status, 1) << flags;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(message), HasSubstr("-o must name a file")));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(TracerdTest, ServeRotatesEachOfItsConfigs) {
  for (const char* name : {"a.pbtxt", "b.pbtxt"}) {
    Write(name, R"(compression { zstd {} }
      data_sources { config { name: "linux.ftrace" ftrace_config { ftrace_events: "*/*" } } })");
  }
  Sh(R"(serve --tracefs kernel -c a.pbtxt -c b.pbtxt --rotate-size 16kb --keep 2 --compress none
    have_ended() { [[ $(grep -c wrote service.log) == 2 ]]; }
    wait_for have_ended; stop service; test ! -e a.0001.pftrace -a ! -e b.0001.pftrace)");
  EXPECT_EQ(Sh("ls *.pftrace | cut -c 1 | xargs"), "a a b b");
  // Compression would hide the formats' text.
  EXPECT_EQ(Sh("grep -l common_preempt_count *.pftrace | wc -l"), "4");
}

TEST_F(TracerdTest, ServeRefusesFilesThatItCannotMake) {
  Write("piped.pbtxt", R"(output_path: "-" data_sources { config { name: "linux.ftrace" } })");
  const std::pair<const char*, const char*> cases[] = {
      {"--rotate-size 1mb", "--rotate-size requires --config"},
      {"--rotate-time 1s", "--rotate-time requires --config"},
      {"--keep 2", "--keep requires --config"},
      {"--compress zstd", "--compress requires --config"},
      {"-c $PROJECT/config/mem.pbtxt --rotate-time 5ms", "--rotate-time must be at least 100 ms"},
      {"-c piped.pbtxt", "output_path must name a file"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome =
        Try(std::string("tracerd serve --socket socket --tracefs kernel ") + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(TracerdTest, EventsThatAreOnlyHopedForShareALine) {
  const std::string log =
      Sh("tracerd -c $PROJECT/config/mem.pbtxt --tracefs kernel ion/ion_stat 2>&1");
  EXPECT_THAT(log, HasSubstr("Not enabled: ion/ion_stat: not in this kernel"));
  EXPECT_THAT(log, testing::ContainsRegex("Optional[^\n]*cgroup_attach_task[^\n]*dma_heap_stat"));
  EXPECT_THAT(log, testing::Not(testing::ContainsRegex("ion_heap|lowmemory")));
}

TEST_F(TracerdTest, DryRunPrintsTheEventsEvenIfThereAreNone) {
  EXPECT_EQ(Sh("tracerd --dry-run --tracefs kernel 'signal/*' rss_stat | sort"),
            "kmem/rss_stat\nsignal/signal_deliver\nsignal/signal_generate");
  EXPECT_EQ(Sh("tracerd --dry-run --tracefs kernel mali/mali_KCPU_CQS_SET"), "");
  EXPECT_EQ(Sh("ls"), "kernel");
}

TEST_F(TracerdTest, MemoryIsThePresetOnTheCommandLineAndTheCategoryInAConfig) {
  const std::string list = "tracerd --dry-run --tracefs kernel ";
  EXPECT_THAT(Sh(list + "memory"), HasSubstr("oom/mark_victim"));
  EXPECT_EQ(Sh(list + "memory"), Sh(list + "-c $PROJECT/config/mem.pbtxt"));
  Write("c.pbtxt",
        "data_sources { config { name: 'linux.ftrace' ftrace_config { atrace_categories: 'memory' "
        "} } }");
  EXPECT_EQ(Sh(list + "-c c.pbtxt"), "kmem/rss_stat");
}

TEST_F(TracerdTest, ARecordingOfNothingFailsAndSparesAnEarlierTrace) {
  Write("trace.pftrace", "earlier");
  const Outcome outcome = Try("tracerd --tracefs kernel mali/mali_KCPU_CQS_SET");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("mali_KCPU_CQS_SET"));
  EXPECT_EQ(Read("trace.pftrace"), "earlier");
}

TEST_F(TracerdTest, ReadsABinaryConfigFromStandardInput) {
  // data_sources { config { name ftrace_config { ftrace_events } } }
  Write("c.pb", "\x12\x1d\x0a\x1b\x0a\x0clinux.ftrace\xa2\x06\x0a\x0a\x08rss_stat");
  EXPECT_EQ(Sh("tracerd --binary -c - --dry-run --tracefs kernel <c.pb"), "kmem/rss_stat");
  EXPECT_THAT(Try("tracerd -c c.pb --dry-run").err, HasSubstr("--binary"));
}

TEST_F(TracerdTest, ListsEventsByPattern) {
  EXPECT_EQ(Sh("tracerd list --tracefs kernel deliver"), "signal/signal_deliver");
  EXPECT_THAT(Sh("tracerd list --tracefs kernel"),
              AllOf(HasSubstr("memory"), HasSubstr("kmem/rss_stat")));
}

TEST_F(TracerdTest, ReplayWritesNothingIntoTheDump) {
  Sh("cp -rL kernel copy; tracerd -c $PROJECT/config/mem.pbtxt --tracefs copy; diff -r kernel/ "
     "copy");
  EXPECT_EQ(Trace("trace").Troubles(), "");
}

}  // namespace
}  // namespace tracerd
