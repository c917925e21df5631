// The service between scripted clients and scripted probes, in one process.

#include "daemon/service/service.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include "base/files.h"
#include "config/config_parser.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"
#include "test/run_loop.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

// Answers each request at once, and writes one event for each.
class FakeProbes {
 public:
  explicit FakeProbes(EventLoop* loop) : loop_(loop) {}

  Result<ProbesProcess> Launch() {
    ASSIGN_OR_RETURN(SocketPair sockets, MakeSocketPair());
    channel_.emplace(
        loop_, std::move(sockets.far),
        [this](const std::string& message) { return OnRequest(message); },
        [](const std::string&) {});
    return ProbesProcess{std::move(sockets.near)};
  }

  void Die() {
    channel_.reset();
    rings_.clear();
  }

  size_t recordings() const { return rings_.size(); }

  // If it is set, no recording starts.
  std::string failure;
  // It answers nothing but pings, as when a worker hangs in the kernel.
  bool is_stuck = false;

 private:
  bool OnRequest(const std::string& message) {
    control::ProbesRequest request;
    request.ParseFromString(message);
    const uint32_t id = request.recording();
    control::ProbesReply reply;
    reply.set_recording(id);
    if (request.has_ping()) {
      reply.set_pong(true);
      channel_->Send(reply.SerializeAsString());
    }
    if (is_stuck || request.has_ping()) return true;
    if (request.has_start()) {
      const UniqueFd memory = channel_->TakeDescriptor();
      rings_.emplace(id, OrThrow(SharedRing::Map(memory.get(), channel_->TakeDescriptor())));
      reply.mutable_started();
    }
    if (!rings_.contains(id)) return true;
    WriteEvent(&rings_.at(id));
    if (request.has_flush()) reply.set_flushed(true);
    if (request.has_stop()) reply.set_stopped(true);
    if (!failure.empty()) reply.set_failed(failure);
    if (reply.has_stopped() || reply.has_failed()) rings_.erase(id);
    channel_->Send(reply.SerializeAsString());
    return true;
  }

  void WriteEvent(SharedRing* ring) {
    const std::string packet = EncodeTrace(TextEvent(++time_, 0, "cpu_idle { state: 1 }"));
    packet.copy(ring->Reserve(packet.size()), packet.size());
    ring->Commit({.size = static_cast<uint32_t>(packet.size()),
                  .events = 1,
                  .first_time = time_,
                  .last_time = time_});
  }

  EventLoop* const loop_;
  std::optional<Channel> channel_;
  std::map<uint32_t, SharedRing> rings_;
  uint64_t time_ = 0;
};

// Gives the service a file whenever it asks, and keeps all other replies.
class Client {
 public:
  Client(EventLoop* loop, Service* service, uid_t uid) : loop_(loop) {
    SocketPair sockets = OrThrow(MakeSocketPair());
    service->Accept(std::move(sockets.far), uid);
    channel_.emplace(
        loop, std::move(sockets.near),
        [this](const std::string& message) { return OnReply(message); }, [](const std::string&) {});
  }

  control::Reply Record(const std::string& config) {
    control::Request request;
    request.set_record(
        OrThrow(
            ParseTextConfig(config + " data_sources { config { name: 'linux.ftrace' } }", "config"))
            .SerializeAsString());
    return Ask(request, config.find("START_TRACING") == std::string::npos
                            ? control::Reply::kStarted
                            : control::Reply::kProgress);
  }
  control::Reply Stop(const std::string& name) {
    control::Request request;
    request.set_stop(name);
    return Ask(request, control::Reply::kFinished);
  }
  control::Reply Snapshot(const std::string& name) {
    control::Request request;
    request.set_snapshot(name);
    return Ask(request, control::Reply::kFileClosed);
  }
  uint32_t Trigger(const std::string& name) {
    control::Request request;
    request.set_trigger(name);
    return Ask(request, control::Reply::kTriggered).triggered();
  }

  // Or a reply that says that none will come.
  control::Reply Await(control::Reply::KindCase kind) {
    const auto is_awaited = [kind](const control::Reply& reply) {
      return reply.kind_case() == kind || reply.has_error() || reply.has_finished();
    };
    RunUntil(loop_, [&] { return std::ranges::any_of(replies_, is_awaited); });
    const auto found = std::ranges::find_if(replies_, is_awaited);
    control::Reply reply = *found;
    replies_.erase(replies_.begin(), found + 1);
    return reply;
  }

  void Leave() { channel_.reset(); }
  size_t files() const { return files_.size(); }
  QueryableTrace File(size_t index) const {
    return QueryableTrace::FromBytes(
        OrThrow(ReadFile(fmt::format("/proc/self/fd/{}", files_.at(index).get()))));
  }
  size_t EventsIn(size_t index) const { return File(index).model().events.size(); }

 private:
  control::Reply Ask(const control::Request& request, control::Reply::KindCase answer) {
    channel_->Send(request.SerializeAsString());
    return Await(answer);
  }

  bool OnReply(const std::string& message) {
    control::Reply& reply = replies_.emplace_back();
    reply.ParseFromString(message);
    if (!reply.has_need_output()) return true;
    control::Request request;
    request.mutable_output()->set_file(reply.need_output().file());
    channel_->Send(request.SerializeAsString(),
                   {files_.emplace_back(memfd_create("trace", 0)).get()});
    return true;
  }

  EventLoop* const loop_;
  std::optional<Channel> channel_;
  std::vector<control::Reply> replies_;
  std::vector<UniqueFd> files_;
};

constexpr const char* kNamed = "unique_session_name: 'night' buffers { size_kb: 64 }";

class ServiceTest : public testing::Test {
 protected:
  ServiceTest() { OrThrow(service_.Start()); }

  static std::string WithTrigger(const std::string& mode, const std::string& trigger_fields = "") {
    return fmt::format(
        "buffers {{ size_kb: 64 }} trigger_config {{ trigger_mode: {} trigger_timeout_ms: 600000 "
        "triggers {{ name: 'go' {} }} }}",
        mode, trigger_fields);
  }

  EventLoop loop_;
  FakeProbes probes_{&loop_};
  Service service_{&loop_, [this] { return probes_.Launch(); }};
  Client owner_{&loop_, &service_, 1000};
  Client stranger_{&loop_, &service_, 1001};
  Client root_{&loop_, &service_, 0};
};

TEST_F(ServiceTest, ASnapshotIsFlushedFirstAndTheRecordingGoesOn) {
  ASSERT_TRUE(owner_.Record(kNamed).has_started());
  ASSERT_TRUE(root_.Snapshot("night").has_file_closed());
  EXPECT_EQ(root_.EventsIn(0), 2);
  EXPECT_EQ(root_.Stop("night").finished().events(), 3);
  EXPECT_TRUE(owner_.Await(control::Reply::kFinished).has_finished());
  EXPECT_EQ(owner_.EventsIn(0), 3);
}

TEST_F(ServiceTest, OthersCanNeitherStopNorSaveNorReuseARecording) {
  owner_.Record(kNamed);
  EXPECT_THAT(stranger_.Stop("night").error(), HasSubstr("only its owner or root"));
  EXPECT_THAT(stranger_.Snapshot("night").error(), HasSubstr("only its owner or root"));
  EXPECT_THAT(stranger_.Record(kNamed).error(), HasSubstr("running already"));
  EXPECT_EQ(probes_.recordings(), 1);
}

TEST_F(ServiceTest, OthersFireOnlyTheTriggersThatAreOpenToThem) {
  owner_.Record(WithTrigger("STOP_TRACING"));
  EXPECT_EQ(stranger_.Trigger("go"), 0);
  root_.Record(WithTrigger("STOP_TRACING", "anyone_may_fire: true"));
  EXPECT_EQ(stranger_.Trigger("go"), 1);
  root_.Await(control::Reply::kFinished);
  EXPECT_EQ(probes_.recordings(), 1);
}

TEST_F(ServiceTest, AStartThatFailsAsksForNoFile) {
  probes_.failure = "no event could be enabled";
  EXPECT_EQ(owner_.Record(kNamed).finished().error(), probes_.failure);
  EXPECT_EQ(owner_.files(), 0);
}

TEST_F(ServiceTest, ARecordingEndsWithItsClientAndIsStillSaved) {
  owner_.Record(kNamed);
  owner_.Leave();
  RunUntil(&loop_, [&] { return probes_.recordings() == 0 && owner_.EventsIn(0) == 2; });
}

TEST_F(ServiceTest, NewProbesTakeOverAndTheGapIsCounted) {
  owner_.Record(kNamed);
  probes_.Die();
  RunUntil(&loop_, [&] { return probes_.recordings() == 1; });
  owner_.Stop("");
  EXPECT_EQ(owner_.EventsIn(0), 3);
  EXPECT_EQ(owner_.File(0).Troubles(), "lost_gaps_probes_restarted 1");
}

TEST_F(ServiceTest, ATriggerStartsAWaitingRecording) {
  EXPECT_EQ(owner_.Record(WithTrigger("START_TRACING")).progress().phase(), "waiting");
  EXPECT_EQ(root_.Trigger("other"), 0);
  EXPECT_EQ(probes_.recordings(), 0);
  EXPECT_EQ(root_.Trigger("go"), 1);
  owner_.Await(control::Reply::kFinished);
  EXPECT_EQ(owner_.File(0).model().FindMetadata("trace_trigger"), "go");
}

TEST_F(ServiceTest, TriggeredSnapshotsKeepToTheirRateLimit) {
  owner_.Record(WithTrigger("CLONE_SNAPSHOT", "max_per_24_h: 2"));
  for (int snapshot = 0; snapshot < 2; ++snapshot) {
    ASSERT_EQ(root_.Trigger("go"), 1);
    EXPECT_EQ(owner_.Await(control::Reply::kFileClosed).file_closed().trigger(), "go");
  }
  EXPECT_EQ(root_.Trigger("go"), 0);
  EXPECT_EQ(owner_.EventsIn(1), 3);
}

TEST_F(ServiceTest, ATriggeredSnapshotDoesNotWaitForSlowProbes) {
  owner_.Record(WithTrigger("CLONE_SNAPSHOT"));
  probes_.is_stuck = true;
  root_.Trigger("go");
  owner_.Await(control::Reply::kFileClosed);
  EXPECT_EQ(owner_.EventsIn(0), 1);
}

TEST_F(ServiceTest, AStopThatTheProbesNeverFinishStillWritesTheFile) {
  owner_.Record(kNamed);
  probes_.is_stuck = true;
  owner_.Leave();
  // The deadline is a minute, which is longer than one wait may be.
  for (int i = 0; i < 2; ++i) RunFor(&loop_, 25'000);
  RunUntil(&loop_, [&] { return owner_.EventsIn(0) == 1; });
  EXPECT_EQ(owner_.File(0).Troubles(), "lost_gaps_probes_restarted 1");
}

TEST_F(ServiceTest, AFailureIsToldToWhoeverAsksForTheRecordingLater) {
  probes_.failure = "the disk is full";
  owner_.Record(kNamed);
  EXPECT_THAT(root_.Stop("night").error(), HasSubstr("has failed: the disk is full"));
  EXPECT_THAT(stranger_.Stop("night").error(), HasSubstr("there is no recording"));
}

TEST_F(ServiceTest, EachRotationFlushesIntoTheFileThatEnds) {
  owner_.Record("rotation { period_ms: 100 }");
  RunUntil(&loop_, [&] { return owner_.files() == 3; });
  owner_.Stop("");
  EXPECT_EQ(owner_.EventsIn(0), 2);
  EXPECT_EQ(owner_.EventsIn(1), 1);
}

TEST_F(ServiceTest, AShutdownFinishesItsRecordingsAndRefusesNewOnes) {
  owner_.Record(kNamed);
  bool is_down = false;
  service_.Shutdown([&] { is_down = true; });
  EXPECT_THAT(root_.Record("").error(), HasSubstr("shutting down"));
  RunUntil(&loop_, [&] { return is_down; });
  EXPECT_EQ(owner_.EventsIn(0), 2);
}

}  // namespace
}  // namespace tracerd
