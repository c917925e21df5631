// Owners of memory, on this machine's kernel.

#include "test/first_finding.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

using LiveMemory = LiveTest;

TEST_F(LiveMemory, AFileInAnotherMountNamespaceHasItsNameAndItsWriter) {
  Sh(R"(mkdir private
    start a memory
    unshare -m sh -c 'mount -t tmpfs x private && head -c 100M /dev/zero >private/spool &&
                      touch written && exec sleep 100' &
    wait_for test -e written
    stop a)");
  EXPECT_THAT(
      Sh("tracerq report --all a.pftrace"),
      ContainsRegex("Shared memory grew by .*/private/spool on tmpfs. It was written by head"));
}

TEST_F(LiveMemory, WhatACommandHeldUntilItsEndIsTold) {
  Sh("cp $PROJECT/test/hog piper; tracerd memory -o a.pftrace -- timeout 2 ./piper pipes 100");
  ExpectFirstFinding(Trace("a"), R"(^Pipe buffers grew by ([\d.]+) MiB.* by piper \(pid)", 100,
                     "piper|timeout 2");
}

TEST_F(LiveMemory, TheFlagSetsTheIntervalOrTurnsSamplingOff) {
  const std::string interval = "select int_value from metadata where name = 'page_sample_interval'";
  Sh("tracerd memory --page-sample 100kb -t 100ms -o a.pftrace");
  EXPECT_EQ(Trace("a").Rows(interval), "65536");
  Sh("tracerd memory --page-sample off -t 100ms -o b.pftrace");
  EXPECT_EQ(Trace("b").Rows(interval), "");
  EXPECT_THAT(Try("tracerd memory --page-sample 1kb").err,
              HasSubstr("must be from 16kb to 64mb, or off"));
}

TEST_F(LiveMemory, ACgroupThatDoesNotExistIsRefused) {
  const Outcome outcome = Try("tracerd memory --cgroup /no/such/cgroup -t 100ms");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cgroup"));
}

}  // namespace
}  // namespace tracerd
