// Today's service serves the clients of every release. It needs no root.

#include <csignal>

#include "base/process.h"
#include "test/releases/released_client.h"
#include "test/releases/releases.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class ControlProtocolTest : public ShellTest, public testing::WithParamInterface<std::string> {
 protected:
  void TearDown() override {
    if (service_ != 0) {
      kill(service_, SIGTERM);
      WaitFor(service_);
    }
    ShellTest::TearDown();
  }

  void Serve(const std::vector<std::string>& flags = {}) {
    std::vector<std::string> command = {"daemon/tracerd", "serve", "--socket", Path("socket")};
    command.insert(command.end(), flags.begin(), flags.end());
    service_ = OrThrow(Spawn(command));
    Sh("wait_for tracerd status --socket socket");
  }

  ReleasedClient Connect() const { return {GetParam(), Path("socket")}; }

  // Starts a recording named "night", which polls meminfo into a buffer until it is stopped. The
  // trigger "go" saves a snapshot.
  void StartPolling(ReleasedClient* owner) const {
    owner->Record("unique_session_name: 'night' " +
                  OrThrow(ReadFile("test/releases/inputs/polling.pbtxt")));
    owner->Receive("started");
  }

  bool HasMeminfo(const std::string& trace) const {
    return Trace(trace).Number("select count(*) from counters where name = 'MemTotal'") > 0;
  }

  pid_t service_ = 0;
};

TEST_P(ControlProtocolTest, RecordsIntoTheDescriptorThatItIsPassed) {
  Serve({"--tracefs", "kernel_formats/x86_64-6.12"});
  ReleasedClient client = Connect();
  client.Record(R"(write_into_file: true data_sources { config { name: "linux.ftrace"
    ftrace_config { ftrace_events: ["signal/signal_deliver", "nowhere/nothing"] } } })");
  const ProtoView need = client.GiveOutput(Path("a.pftrace"));

  const ProtoView setup = client.Receive("started").Message("started").Message("setup");
  EXPECT_EQ(setup.Int("enabled_events"), 1);
  EXPECT_EQ(setup.Messages("unavailable").at(0).String("name"), "nowhere/nothing");

  const ProtoView closed = client.Receive("file_closed").Message("file_closed");
  EXPECT_EQ(closed.Int("file"), need.Int("file"));
  EXPECT_EQ(closed.Int("bytes"), Read("a.pftrace").size());

  const ProtoView finished = client.Receive("finished").Message("finished");
  const QueryableTrace trace = Trace("a");
  EXPECT_FALSE(finished.Has("error"));
  EXPECT_EQ(finished.Int("events"), trace.Number("select count(*) from ftrace_event"));
  EXPECT_EQ(trace.Number("select count(*) from \"signal/signal_deliver\" where sig = 10"), 3);
}

TEST_P(ControlProtocolTest, GivesItsStatus) {
  Serve();
  ReleasedClient owner = Connect();
  StartPolling(&owner);

  ReleasedClient client = Connect();
  client.Send("status: true");
  const ProtoView status = client.Receive("status").Message("status");
  EXPECT_EQ(status.Int("service_pid"), service_);
  const ProtoView recording = status.Messages("recording").at(0);
  EXPECT_EQ(recording.String("name"), "night");
  EXPECT_EQ(recording.String("phase"), "recording");
  EXPECT_EQ(owner.Receive("progress").Message("progress").String("name"), "night");
}

TEST_P(ControlProtocolTest, SavesASnapshotForAnotherConnection) {
  Serve();
  ReleasedClient owner = Connect();
  StartPolling(&owner);

  ReleasedClient client = Connect();
  client.Send("snapshot: 'night'");
  client.GiveOutput(Path("now.pftrace"));
  EXPECT_FALSE(client.Receive("file_closed").Message("file_closed").Has("error"));
  EXPECT_TRUE(HasMeminfo("now"));
}

TEST_P(ControlProtocolTest, ATriggerSavesASnapshotForTheOwner) {
  constexpr int kTriggeredSnapshot = 3;
  Serve();
  ReleasedClient owner = Connect();
  StartPolling(&owner);

  ReleasedClient client = Connect();
  client.Send("trigger: 'go'");
  EXPECT_EQ(client.Receive("triggered").Int("triggered"), 1);
  EXPECT_EQ(owner.GiveOutput(Path("fired.pftrace")).Int("purpose"), kTriggeredSnapshot);
  EXPECT_EQ(owner.Receive("file_closed").Message("file_closed").String("trigger"), "go");
  EXPECT_TRUE(HasMeminfo("fired"));
}

TEST_P(ControlProtocolTest, StopsARecordingByNameAndTellsBothConnections) {
  Serve();
  ReleasedClient owner = Connect();
  StartPolling(&owner);

  ReleasedClient client = Connect();
  client.Send("stop: 'night'");
  owner.GiveOutput(Path("night.pftrace"));
  owner.Receive("file_closed");
  EXPECT_EQ(owner.Receive("finished").Message("finished").String("name"), "night");
  EXPECT_EQ(client.Receive("finished").Message("finished").String("name"), "night");
  EXPECT_TRUE(HasMeminfo("night"));

  client.Send("stop: 'night'");
  EXPECT_THAT(client.Receive("error").String("error"), HasSubstr("night"));
}

TEST_P(ControlProtocolTest, AnEmptyNameStopsTheConnectionsOwnRecording) {
  Serve();
  ReleasedClient owner = Connect();
  StartPolling(&owner);

  owner.Send("stop: ''");
  owner.GiveOutput(Path("night.pftrace"));
  owner.Receive("file_closed");
  EXPECT_FALSE(owner.Receive("finished").Message("finished").Has("error"));
}

INSTANTIATE_TEST_SUITE_P(Releases, ControlProtocolTest, testing::ValuesIn(ReleaseDirectories()));

}  // namespace
}  // namespace tracerd
