// `tracerq watch` and `tracerq top` on this machine's kernel.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr const char* kHelpers = R"sh(
  PATIENCE=40
  rows() { tracerq query --format csv "$@" 2>/dev/null | tail -n +2 | tr -d '\r'; }
  has_moment_since() { [[ $(rows $1 "select trace_end() > $2") == 1 ]]; }
  start_holder() { cp "$(command -v hog)" culprit; ./culprit memfd 150 & wait_for test -e taken; }
)sh";

class LiveWatch : public LiveTest {
 protected:
  std::string Run(const std::string& script) const { return Sh(kHelpers + script); }
};

TEST_F(LiveWatch, AMemberOfTheGroupWatchesAndAfterSigkillLittleIsMissing) {
  const std::string output =
      Run(R"sh(chmod 777 .; cp $PROJECT/analysis/tracerq $PROJECT/daemon/tracerd .
    serve --group daemon; start_holder
    setpriv --reuid=nobody --regid=daemon --clear-groups ./tracerq watch --history h --metrics m.prom 2>watch.log &
    watch=$!
    wait_for grep -qs 'holder="culprit' m.prom
    fails tracerq watch --history h 2>second.log
    tracerq top --history h
    killed_at=$(date +%s%N); kill -KILL $watch
    has_moment_since h $((killed_at - 10000000000))
    no_recording() { [[ $(tracerd status --json | jq '.recordings | length') == 0 ]]; }
    wait_for no_recording
    tracerq watch --history h 2>watch.log & watch=$!
    wait_for has_moment_since h $killed_at; stop watch
    tracerq report --all h; cat second.log)sh");
  EXPECT_THAT(output, ContainsRegex("15. MiB .* culprit .pid [0-9]+. +memfd"));
  EXPECT_THAT(output, HasSubstr("The watch was killed. Nothing is known from"));
  EXPECT_THAT(output, HasSubstr("another `tracerq watch` is writing h"));
}

TEST_F(LiveWatch, OnAFullDiskTheMetricsGoOnAndTheHistoryOpensAndRecovers) {
  const std::string output = Run(R"sh(mkdir disk; mount -t tmpfs -o size=4m none disk
    tracerq watch --history disk/h --metrics m.prom 2>watch.log & watch=$!
    wait_for has_moment_since disk/h 0
    cat /dev/zero >disk/filler 2>/dev/null || true
    wait_for grep -q '^tracerd_history_failures_total [1-9]' m.prom
    grep -q '^tracerd_ledger_bytes' m.prom
    has_moment_since disk/h 0
    freed_at=$(date +%s%N); rm disk/filler
    wait_for has_moment_since disk/h $freed_at; stop watch
    tracerq report --all disk/h; cat watch.log; umount disk)sh");
  EXPECT_THAT(output, HasSubstr("The history could not be written. Nothing is known from"));
  EXPECT_THAT(output, HasSubstr("disk is full. The watch goes on"));
}

TEST_F(LiveWatch, TopIsLiveWithoutAHistory) {
  const std::string once = Run(R"sh(. $PROJECT/test/terminal_helpers.sh
    mount -t tmpfs none /var/lib
    open_terminal 'tracerq top'
    shows ' live$'; press / culprit Enter; shows None
    start_holder; shows '15. MiB  *+15. MiB  culprit'
    press q; shows 'status 0, restored'
    tracerq top)sh");
  EXPECT_THAT(once, ContainsRegex("15. MiB +- +culprit"));
}

}  // namespace
}  // namespace tracerd
