#include "test/shell_fixture.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "test/or_throw.h"

namespace tracerd {

void ShellTest::SetUp() {
  // Short enough for a socket's path, and open to the users that tests turn into.
  directory_ = "/tmp/tracerd-test-XXXXXX";
  ASSERT_NE(mkdtemp(directory_.data()), nullptr);
  chmod(directory_.c_str(), 0777);
}

void ShellTest::TearDown() { std::filesystem::remove_all(directory_); }

Outcome ShellTest::Try(const std::string& script) const {
  // At that width tracerq breaks no line, so a test can look for a whole sentence.
  constexpr std::string_view kPreamble = R"(export PROJECT={} TEST_PID={} COLUMNS=10000
. $PROJECT/test/shell_helpers.sh
. $PROJECT/test/own_tracefs.sh
cd {}
exec >.out 2>.err </dev/null
)";
  const std::string project = std::filesystem::current_path();
  Write(".script", fmt::format(kPreamble, project, getpid(), directory_) + script);
  // `timeout` leads a process group of its own.
  const pid_t leader = OrThrow(Spawn({"timeout", "-k", "5", "100", "bash", "-e", Path(".script")}));
  const int status = WaitFor(leader);
  kill(-leader, SIGTERM);
  kill(-leader, SIGCONT);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, Read(".out"), Read(".err")};
}

std::string ShellTest::Sh(const std::string& script) const {
  const Outcome outcome =
      Try("trap 'echo \"failed: $BASH_COMMAND\" >&2; tail ./*.log >&2' ERR\n" + script);
  if (outcome.status != 0)
    throw std::runtime_error(
        fmt::format("status {}\n{}\n{}", outcome.status, outcome.out, outcome.err));
  return std::string(Trim(outcome.out));
}

Outcome ShellTest::Browse(const std::string& page) const {
  return Try(
      "HOME=$PWD chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
      "--host-resolver-rules='MAP * ~NOTFOUND' --enable-logging=stderr --dump-dom file://$PWD/" +
      page);
}

std::string ShellTest::Read(const std::string& name) const { return OrThrow(ReadFile(Path(name))); }

void ShellTest::Write(const std::string& name, std::string_view content) const {
  std::filesystem::create_directories(std::filesystem::path(Path(name)).parent_path());
  OrThrow(WriteFile(Path(name), content));
}

void LiveTest::SetUp() {
  ShellTest::SetUp();
  ASSERT_TRUE(unshare(CLONE_NEWNS) == 0 &&
              mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
              (std::filesystem::exists("/sys/kernel/tracing/events") ||
               mount("none", "/sys/kernel/tracing", "tracefs", 0, nullptr) == 0))
      << "live tests need root and a kernel with tracefs: " << std::strerror(errno);
  // A recording goes through the service at /run/tracerd/control if one answers there.
  ASSERT_EQ(mount("none", "/run", "tmpfs", 0, "mode=755"), 0) << std::strerror(errno);
  Sh("watch_tracefs");
  is_watching_tracefs_ = true;
}

void LiveTest::TearDown() {
  if (is_watching_tracefs_) {
    // What the test left running has been told to end, and needs a moment to clean up.
    const Outcome left = Try("wait_for has_no_leftovers || leftovers; stop_watching_tracefs");
    EXPECT_EQ(left.out, "") << "the test left this in tracefs";
    EXPECT_EQ(left.status, 0) << left.err;
  }
  ShellTest::TearDown();
}

int64_t LiveTest::CountSignals(const QueryableTrace& trace) {
  return trace.Number(
      "select count(*) from ftrace_event where name = 'signal_generate' and "
      "extract_arg(arg_set_id, 'sig') = 10 and extract_arg(arg_set_id, 'comm') = 'workload'");
}

int64_t LiveTest::CountLost(const QueryableTrace& trace) {
  return trace.Number("select total(value) from stats where name like 'lost_events%'");
}

}  // namespace tracerd
