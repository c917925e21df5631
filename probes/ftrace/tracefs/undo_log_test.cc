#include "probes/ftrace/tracefs/undo_log.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.h"
#include "probes/ftrace/tracefs/muxer.h"
#include "test/fake_tracefs.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

const EventName kSwitch{"sched", "sched_switch"};

class UndoLogTest : public testing::Test {
 protected:
  UndoLogTest() {
    tracefs_.undo_directory = testing::TempDir() + "undo-XXXXXX";
    EXPECT_NE(mkdtemp(tracefs_.undo_directory.data()), nullptr);
  }
  ~UndoLogTest() override { std::filesystem::remove_all(tracefs_.undo_directory); }

  std::vector<std::string> Logs() const { return OrThrow(ListDirectory(tracefs_.undo_directory)); }

  // Leaves tracefs and the log as they are in the middle of a recording, with nobody holding them.
  void Crash(const KernelSettings& settings) {
    std::shared_ptr<Instance> instance = OrThrow(muxer_.Acquire(settings));
    OrThrow(instance->Enable(kSwitch));
    OrThrow(instance->SetTracing(true));
    const std::map<std::string, std::string> during = tracefs_.files;
    const std::string path = tracefs_.undo_directory + "/" + Logs().at(0);
    const std::string log = OrThrow(ReadFile(path));
    instance.reset();
    EXPECT_THAT(Logs(), testing::IsEmpty());
    tracefs_.files = during;
    OrThrow(WriteFile(path, log));
    EXPECT_NE(tracefs_.files, before_);
  }

  FakeTracefs tracefs_{{"sched/sched_switch"}};
  const std::map<std::string, std::string> before_ = tracefs_.files;
  Muxer muxer_{&tracefs_};
};

TEST_F(UndoLogTest, TheNextStartUndoesWhatTheDeadHaveChanged) {
  tracefs_.faults["instances/tracerd-*"] = EACCES;
  for (const KernelSettings& settings :
       {KernelSettings{.preserve_buffer = true}, KernelSettings{.instance_name = "mine"},
        KernelSettings{.buffer_size_kb = 64, .cpu_mask = "1", .tids = {5}}}) {
    Crash(settings);
    muxer_.BeginSetUp();
    EXPECT_EQ(tracefs_.files, before_);
    EXPECT_THAT(Logs(), testing::IsEmpty());
  }
}

TEST_F(UndoLogTest, ALivingOwnersChangesStay) {
  const std::shared_ptr<Instance> instance = OrThrow(muxer_.Acquire({.preserve_buffer = true}));
  OrThrow(instance->Enable(kSwitch));
  Muxer(&tracefs_).BeginSetUp();
  EXPECT_EQ(tracefs_.files["events/sched/sched_switch/enable"], "1");
  EXPECT_EQ(Logs().size(), 1);
}

TEST_F(UndoLogTest, ASettingThatSomeoneHasChosenSinceStays) {
  Crash({.preserve_buffer = true});
  tracefs_.files["buffer_percent"] = "80";
  muxer_.BeginSetUp();
  EXPECT_EQ(tracefs_.files["buffer_percent"], "80");
  EXPECT_EQ(tracefs_.files["events/sched/sched_switch/enable"], "0");
}

TEST_F(UndoLogTest, AnInstanceThatIsHeldOpenIsSwitchedOffAndRemovedLater) {
  Crash({.instance_name = "mine"});
  tracefs_.faults["instances/mine"] = EBUSY;
  muxer_.BeginSetUp();
  EXPECT_EQ(tracefs_.files["instances/mine/tracing_on"], "0");
  EXPECT_EQ(Logs().size(), 1);
  tracefs_.faults.clear();
  muxer_.BeginSetUp();
  EXPECT_EQ(tracefs_.files, before_);
}

TEST_F(UndoLogTest, WithoutALogTheUserIsToldWhereItMatters) {
  std::filesystem::remove(tracefs_.undo_directory);
  EXPECT_THAT(OrThrow(muxer_.Acquire({}))->Notes(false), testing::IsEmpty());
  EXPECT_THAT(OrThrow(muxer_.Acquire({.preserve_buffer = true}))->Notes(false),
              testing::ElementsAre(testing::HasSubstr("cannot restore tracefs")));
}

}  // namespace
}  // namespace tracerd
