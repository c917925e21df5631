#include "analysis/names/process_namer.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr bool kIsFork = true;

// But for the last, no test calls Finish: names must be right as the trace goes by.
class ProcessNamerTest : public testing::Test {
 protected:
  uint32_t Add(uint32_t parent = kNone) {
    const uint32_t upid = trace_.processes.size();
    trace_.processes.Add({.pid = upid + 1, .parent_upid = parent});
    return upid;
  }
  uint32_t Fork(uint32_t parent) {
    const uint32_t child = Add(parent);
    namer_.Fork(parent, child, "inherited");
    return child;
  }
  // Here "|" stands between arguments.
  uint32_t Read(uint32_t upid, std::string_view line, const std::string& thread_name = "",
                const std::string& executable = "", bool is_fork = false) {
    const std::vector<std::string_view> arguments = Split(line, "|");
    namer_.NoteCommand(upid, {{arguments.begin(), arguments.end()}, "", executable, thread_name},
                       is_fork);
    return upid;
  }
  std::string_view Program(uint32_t upid) const {
    return trace_.strings[trace_.processes[upid].program];
  }
  std::string_view Shown(uint32_t upid) const {
    return trace_.strings[trace_.processes[upid].display_name];
  }

  TraceModel trace_;
  ProcessNamer namer_{&trace_};
};

TEST_F(ProcessNamerTest, ATitleOrANewThreadNameChangesNoProgram) {
  const uint32_t master = Add();
  namer_.Rename(master, "python3");
  Read(master, "python3|shop.py");
  namer_.Execute(master, "/usr/bin/python3");
  const uint32_t worker = Fork(master);
  for (const uint32_t upid : {master, worker}) {
    namer_.Rename(upid, "saver");
    EXPECT_EQ(Program(upid), "python3 shop.py");
    Read(upid, "shop: worker hunter2", "saver");
    EXPECT_EQ(Program(upid), "python3 shop.py");
    EXPECT_EQ(Shown(upid), "shop: worker");
  }
  namer_.Rename(worker, "gzip");
  namer_.Execute(worker, "/bin/gzip");
  EXPECT_EQ(Shown(worker), "gzip");
}

TEST_F(ProcessNamerTest, AProgramThatRunsItselfAgainStaysThatProgram) {
  const uint32_t browser = Read(Add(), "/opt/chrome");
  const uint32_t child = Fork(browser);
  namer_.Execute(child, "/proc/self/exe");
  EXPECT_EQ(Program(child), "chrome");
  EXPECT_EQ(Program(Read(child, "/proc/self/exe --type=utility")), "chrome");
  EXPECT_EQ(Program(Read(Add(browser), "/proc/self/exe|--type=utility")), "chrome");
  EXPECT_EQ(Program(Read(Add(), "/proc/self/exe hunter2")), "exe");
}

TEST_F(ProcessNamerTest, AnAppletOfBusyBoxIsNamedThoughItEndsUnread) {
  const uint32_t applet = Fork(Read(Add(), "/bin/sh"));
  namer_.Rename(applet, "exe");
  namer_.Execute(applet, "/proc/self/exe");
  namer_.Rename(applet, "grep");
  EXPECT_EQ(Program(applet), "grep");
}

TEST_F(ProcessNamerTest, AnAppletThatBusyBoxOnlyForksHasItsOwnName) {
  const uint32_t shell = Add();
  namer_.Execute(shell, "/bin/sh");
  const uint32_t applet = Fork(Read(shell, "/bin/sh", "sh", "busybox"));
  namer_.Rename(applet, "dd");
  EXPECT_EQ(Shown(Read(applet, "/bin/sh", "dd", "busybox", kIsFork)), "dd");
}

TEST_F(ProcessNamerTest, WithoutExecEventsTheNextCommandLineDecides) {
  const uint32_t shell = Read(Add(), "bash|run.sh", "bash", "bash");
  const auto renamed = [&](std::string_view name) {
    const uint32_t child = Fork(shell);
    namer_.Rename(child, name);
    return child;
  };
  EXPECT_EQ(Program(renamed("ls")), "ls");
  EXPECT_EQ(Program(renamed("job: 1")), "bash run.sh");
  EXPECT_EQ(Program(Read(renamed("saver"), "bash|run.sh")), "bash run.sh");
  EXPECT_EQ(Program(Read(renamed("saver"), "saver", "saver", "bash", kIsFork)), "bash run.sh");
  EXPECT_EQ(Program(Read(renamed("nginx"), "nginx: master process")), "nginx");
  EXPECT_EQ(Program(Read(Fork(shell), "db: idle")), "bash run.sh");
  EXPECT_EQ(Program(Read(Fork(shell), "db: idle", "store", "store")), "store");
}

TEST_F(ProcessNamerTest, AnOldForkIsOfItsParentsProgramInAnyOrder) {
  const uint32_t master = Add();
  const uint32_t worker = Add(master);
  const uint32_t helper = Read(Add(worker), "helper", "helper", "python3.11", kIsFork);
  Read(worker, "shop: worker", "shop: worker", "python3.11", kIsFork);
  Read(master, "python3|shop.py", "python3", "python3.11");
  EXPECT_EQ(Program(worker), "python3 shop.py");
  EXPECT_EQ(Program(helper), "python3 shop.py");
  // As a trace without the files has it.
  EXPECT_EQ(Program(Read(Add(master), "db: idle", "python3")), "python3 shop.py");
  EXPECT_EQ(Program(Read(Add(master), "nginx: master process", "nginx")), "nginx");
}

TEST_F(ProcessNamerTest, AnOrphanIsNotOfItsNewParentsProgram) {
  const uint32_t init = Read(Add(), "init", "init", "busybox");
  EXPECT_EQ(Program(Read(Add(init), "syslogd", "syslogd", "busybox", kIsFork)), "syslogd");
  EXPECT_EQ(Program(Read(Add(init), "nginx: master", "nginx", "nginx", kIsFork)), "nginx");
  const uint32_t reaper = Read(Add(), "python3|boss.py", "python3", "python3.11");
  EXPECT_EQ(Program(Read(Add(reaper), "python3|a.py", "python3", "python3.11", kIsFork)),
            "python3 a.py");
}

TEST_F(ProcessNamerTest, AppsAndKernelThreadsGoByTheirOwnNames) {
  namer_.Execute(Add(), "/bin/true");
  for (const std::string file : {"", "app_process64"}) {
    const bool is_fork = !file.empty();
    const uint32_t zygote = Read(Add(), "zygote64", "main", file);
    EXPECT_EQ(Program(Read(Add(zygote), "com.old", "com.old", file, is_fork)), "com.old");
    const uint32_t app = Read(Fork(zygote), "<pre-initialized>", "main", file, is_fork);
    namer_.Rename(app, "com.shop:sync");
    EXPECT_EQ(Program(Read(app, "com.shop:sync", "com.shop:sync", file, is_fork)), "com.shop:sync");
  }
  const uint32_t kthreadd = Add();
  namer_.NoteThreadName(kthreadd, "kthreadd");
  const uint32_t worker = Fork(kthreadd);
  namer_.Rename(worker, "kworker/0:1");
  EXPECT_EQ(Program(worker), "kworker/0:1");
}

TEST_F(ProcessNamerTest, TheDeadAreForgottenAndYetToldApartWithinABound) {
  const uint32_t boss = Read(Add(), "boss");
  for (int64_t i = 0; i <= int64_t{ProcessNamer::kMostVariants}; ++i) {
    const uint32_t child = Fork(boss);
    namer_.Execute(child, "./web");
    Read(child, fmt::format("./web|--port|{}", i));
    trace_.processes[child].end_ts = i * kNanosPerSecond;
    namer_.NoteEnd(i * kNanosPerSecond, trace_.processes[child].pid);
  }
  EXPECT_LT(namer_.remembered_processes(), 10);
  namer_.NoteThreadName(1, "zombie");
  EXPECT_EQ(Shown(1), "web");
  namer_.Finish();
  EXPECT_EQ(Shown(1), "web --port 0");
  EXPECT_EQ(Shown(ProcessNamer::kMostVariants + 1), "web");
}

}  // namespace
}  // namespace tracerd
