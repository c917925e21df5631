// The order in which sources are asked, and what becomes of one that fails or hangs.

#include "probes/recording_probes.h"

#include "base/strings.h"
#include "protos/field_numbers.h"
#include "test/source_fixture.h"

namespace tracerd {
namespace {

// Factories are plain functions, so the sources find these here.
std::vector<std::string> calls;
std::string call_that_hangs;
std::string call_that_fails;
Callback finish_hanging_call;

class ScriptedSource : public DataSource {
 public:
  explicit ScriptedSource(char name) : name_(name) {}
  ~ScriptedSource() override { calls.push_back(fmt::format("{}.end", name_)); }

  void Prepare(const Done& done) override { Answer("prepare", done); }
  void Start(const Done& done) override { Answer("start", done); }
  void DescribePresent(const Callback& done) override { Answer("describe", Plain(done)); }
  void Flush(const Callback& done) override { Answer("flush", Plain(done)); }
  void Stop(const Callback& done) override { Answer("stop", Plain(done)); }

 private:
  static Done Plain(const Callback& done) {
    return [done](const Status&) { done(); };
  }

  void Answer(std::string_view call, const Done& done) const {
    calls.push_back(fmt::format("{}.{}", name_, call));
    if (calls.back() == call_that_hangs) {
      finish_hanging_call = [done] { done({}); };
    } else {
      done(calls.back() == call_that_fails ? Status("refused") : Status());
    }
  }

  const char name_;
};

template <char kName>
std::unique_ptr<DataSource> Make(const SourceContext&) {
  return std::make_unique<ScriptedSource>(kName);
}

std::unique_ptr<DataSource> MakeNothing(const SourceContext&) { return nullptr; }

std::unique_ptr<DataSource> MakeFiring(const SourceContext& context) {
  context.service->Fire("early");
  return nullptr;
}

template <typename... Factories>
SourceList ListOf(Factories... factories) {
  SourceList list;
  (list.Add(factories), ...);
  return list;
}

class RecordingProbesTest : public SourceTest {
 protected:
  RecordingProbesTest() {
    calls.clear();
    call_that_hangs.clear();
    call_that_fails.clear();
    const auto on_reply = [this](const control::ProbesReply& reply) {
      if (reply.has_started()) calls.emplace_back("STARTED");
      if (reply.has_flushed()) calls.emplace_back("FLUSHED");
      if (reply.has_triggered()) calls.push_back("FIRED " + reply.triggered());
      for (const control::Loss& loss : reply.loss()) gaps_[loss.cause()] += loss.gaps();
    };
    const auto on_end = [this](const Status& status) { end_ = status; };
    probes_.emplace(&loop_, RecordingSettings(), NewSink(),
                    RecordingProbes::Hooks{on_reply, on_end}, 20);
  }

  static std::string TakeCalls() { return Join(std::exchange(calls, {}), " "); }

  std::optional<RecordingProbes> probes_;
  std::optional<Status> end_;
  std::map<uint32_t, uint64_t> gaps_;
};

TEST_F(RecordingProbesTest, AsksEachSourceInTurnAndDestroysThemInReverse) {
  probes_->Start(ListOf(Make<'a'>, MakeNothing, Make<'b'>));
  EXPECT_EQ(TakeCalls(), "a.prepare b.prepare a.start b.start STARTED a.describe b.describe");
  probes_->Flush();
  EXPECT_EQ(TakeCalls(), "a.describe b.describe a.flush b.flush FLUSHED");
  probes_->Stop();
  probes_.reset();
  EXPECT_EQ(TakeCalls(), "a.describe b.describe a.stop b.stop b.end a.end");
  EXPECT_TRUE(end_ && end_->ok());
}

TEST_F(RecordingProbesTest, AStopDuringASlowSetUpComesAfterIt) {
  call_that_hangs = "a.prepare";
  probes_->Start(ListOf(Make<'a'>));
  probes_->Stop();
  RunFor(&loop_, 60);
  EXPECT_EQ(TakeCalls(), "a.prepare");
  finish_hanging_call();
  EXPECT_EQ(TakeCalls(), "a.start STARTED a.describe a.describe a.stop");
}

TEST_F(RecordingProbesTest, AnErrorEndsItBeforeItHasStarted) {
  call_that_fails = "a.start";
  probes_->Start(ListOf(Make<'a'>, Make<'b'>));
  probes_->Flush();
  EXPECT_EQ(TakeCalls(), "a.prepare b.prepare a.start");
  EXPECT_EQ(end_.value_or(Status()).message(), "refused");
}

TEST_F(RecordingProbesTest, ARecordingOfNothingIsRefused) {
  probes_->Start(ListOf(MakeNothing));
  EXPECT_THAT(end_.value_or(Status()).message(), testing::HasSubstr("no data source"));
}

TEST_F(RecordingProbesTest, ASourceThatHangsIsPassedOverAndCountedUntilItAnswers) {
  probes_->Start(ListOf(Make<'a'>, Make<'b'>));
  TakeCalls();
  call_that_hangs = "a.describe";
  probes_->Flush();
  RunUntil(&loop_, [] { return calls.back() == "FLUSHED"; });
  EXPECT_EQ(TakeCalls(), "a.describe b.describe b.flush FLUSHED");
  EXPECT_EQ(gaps_[fields::Loss::Cause::kSourceTooSlow], 2);

  call_that_hangs.clear();
  finish_hanging_call();
  probes_->Flush();
  EXPECT_EQ(TakeCalls(), "a.describe b.describe a.flush b.flush FLUSHED");
}

TEST_F(RecordingProbesTest, ASourceThatHangsIsStillToldToStop) {
  call_that_hangs = "a.describe";
  probes_->Start(ListOf(Make<'a'>));
  probes_->Stop();
  RunUntil(&loop_, [&] { return end_.has_value(); });
  EXPECT_EQ(TakeCalls(), "a.prepare a.start STARTED a.describe a.stop");
}

TEST_F(RecordingProbesTest, ATriggerWaitsForTheStart) {
  probes_->Start(ListOf(Make<'a'>, MakeFiring));
  EXPECT_EQ(TakeCalls(), "a.prepare a.start STARTED FIRED early a.describe");
}

}  // namespace
}  // namespace tracerd
