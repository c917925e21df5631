#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>

#include "analysis/live/finding_hook.h"
#include "analysis/live/metrics.h"
#include "analysis/live/metrics_outlets.h"
#include "base/files.h"
#include "base/strings.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using history::Figure;
using history::Reading;
using history::Topic;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

int64_t CountLines(const std::string& text, std::string_view start) {
  return std::ranges::count_if(Split(text, "\n"),
                               [&](std::string_view line) { return line.starts_with(start); });
}

TEST(Metrics, NamesStayInsideTheirLabels) {
  Metrics metrics;
  metrics.SetPresent(
      {.readings = {{{Topic::kProgram, "a\"} 1\nevil\\\xff", "/x"}, Reading::Of(123'456'789'012)}}},
      {});
  EXPECT_THAT(
      metrics.Format(),
      HasSubstr(
          R"(tracerd_holder_bytes{holder="a\"} 1\\x0aevil\\\\xff",kind="program",cgroup="/x"} 123456789012)"
          "\n"));
}

TEST(Metrics, AKillsCounterStartsAtZeroAndOutlivesItsCgroup) {
  Metrics metrics;
  metrics.SetPresent(
      {.readings = {{{Topic::kCgroup, "", "/web", Figure::kLimit}, Reading::Of(100)}}}, {});
  EXPECT_THAT(metrics.Format(), HasSubstr("tracerd_kills_total{cause=\"cgroup_limit\"} 0\n"));
  EXPECT_THAT(metrics.Format(), HasSubstr("tracerd_cgroup_limit_bytes{cgroup=\"/web\"} 100\n"));
  for (const int64_t time : {5, 9})
    metrics.CountKill(
        {.time = time * kSecond, .program = "php", .cgroup = "/web", .cause = "cgroup_limit"});
  metrics.SetPresent({}, {});
  const std::string labels = R"({program="php",cgroup="/web",cause="cgroup_limit"})";
  EXPECT_THAT(metrics.Format(), Not(HasSubstr("tracerd_cgroup_limit_bytes")));
  EXPECT_THAT(metrics.Format(), HasSubstr("tracerd_program_kills_total" + labels + " 2\n"));
  EXPECT_THAT(metrics.Format(),
              HasSubstr("tracerd_program_last_kill_timestamp_seconds" + labels + " 9\n"));
}

TEST(Metrics, HoldersAndKillsHaveTheirContainersNames) {
  Metrics metrics;
  history::Moment moment;
  moment.readings[{Topic::kCgroup, "shop/web/app", "/id"}] = Reading::Of(9);
  moment.readings[{Topic::kProgram, "php", "/id"}] = Reading::Of(8);
  metrics.SetPresent(moment, {});
  metrics.CountKill({.program = "php", .cgroup = "/id", .cause = "machine", .container = "db"});
  EXPECT_THAT(
      metrics.Format(),
      HasSubstr(R"(bytes{holder="php",kind="program",cgroup="/id",container="shop/web/app"})"));
  EXPECT_THAT(
      metrics.Format(),
      HasSubstr(R"(kills_total{program="php",cgroup="/id",container="db",cause="machine"})"));
}

TEST(Metrics, TheSeriesAreBoundedAndTheTotalIsNot) {
  Metrics metrics;
  history::Moment moment;
  for (int number = 0; number < 500; ++number) {
    const std::string name = std::to_string(number);
    metrics.CountKill({.time = number, .program = name, .cause = "machine"});
    moment.readings[{Topic::kProgram, name}] = Reading::Of(number);
  }
  metrics.SetPresent(moment, {});
  const std::string text = metrics.Format();
  EXPECT_EQ(CountLines(text, "tracerd_program_kills_total"), Metrics::kMostKilledPrograms);
  EXPECT_EQ(CountLines(text, "tracerd_holder_bytes"), Metrics::kMostHolders);
  EXPECT_EQ(CountLines(text, "tracerd_program_kills_total{program=\"499\""), 1);
  EXPECT_EQ(CountLines(text, "tracerd_holder_bytes{holder=\"499\""), 1);
  EXPECT_THAT(text, HasSubstr("tracerd_kills_total{cause=\"machine\"} 500\n"));
}

class ServerTest : public testing::Test {
 protected:
  void SetUp() override {
    {
      const UniqueFd any_port(socket(AF_INET, SOCK_STREAM, 0));
      socklen_t size = sizeof(address_);
      ASSERT_EQ(bind(any_port.get(), address(), size), 0);
      getsockname(any_port.get(), address(), &size);
    }
    server_ = OrThrow(MetricsServer::Listen(&loop_, std::to_string(ntohs(address_.sin_port)),
                                            [] { return "up 1\n"; }));
  }

  UniqueFd Connect() {
    UniqueFd client(socket(AF_INET, SOCK_STREAM, 0));
    EXPECT_EQ(connect(client.get(), address(), sizeof(address_)), 0);
    return client;
  }

  std::string Scrape() {
    const UniqueFd client = Connect();
    OrThrow(WriteAll(client.get(), "GET /metrics HTTP/1.0\r\n\r\n", "the server"));
    std::string answer;
    Watch readable = Watch::Readable(&loop_, client.get(), [&] {
      char bytes[256];
      const ssize_t size = read(client.get(), bytes, sizeof(bytes));
      if (size <= 0) return loop_.Quit();
      answer.append(bytes, size);
    });
    readable.Start();
    loop_.Run();
    return answer;
  }

  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  sockaddr_in address_{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  EventLoop loop_;
  std::unique_ptr<MetricsServer> server_;
};

TEST_F(ServerTest, IdleConnectionsAreLimitedAndKeepNoScraperOut) {
  std::vector<UniqueFd> idle(3 * MetricsServer::kMostConnections);
  for (UniqueFd& client : idle) client = Connect();
  // Some have hung up by the time that they are accepted.
  for (int i = 0; i < 5; ++i) idle.erase(idle.begin());
  EXPECT_THAT(Scrape(), testing::EndsWith("\r\n\r\nup 1\n"));
  const auto is_open = [](const UniqueFd& client) {
    char byte = 0;
    return recv(client.get(), &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN;
  };
  EXPECT_EQ(std::ranges::count_if(idle, is_open), MetricsServer::kMostConnections - 1);
  EXPECT_TRUE(is_open(idle.back()));
}

class HookTest : public testing::Test {
 protected:
  // Until the command has failed so often.
  void Run(const std::string& command, const std::vector<std::string>& findings, size_t failures,
           uint64_t limit_ms) {
    const auto on_failure = [&](const Status& failure) {
      failures_.push_back(failure.message());
      if (failures_.size() == failures) loop_.Quit();
    };
    FindingHook hook(&loop_, fmt::format("cd '{}'; {}", testing::TempDir(), command), on_failure,
                     limit_ms);
    for (const std::string& finding : findings) hook.Add(finding);
    loop_.Run();
  }

  EventLoop loop_;
  std::vector<std::string> failures_;
};

TEST_F(HookTest, FindingsComeInOrderAndOnlyOnStandardInput) {
  std::filesystem::remove(testing::TempDir() + "/seen");
  Run(R"(cat >>seen; echo "$#" >>seen; exit 3)", {"$(first)\n", "second\n"}, 2,
      FindingHook::kTimeLimitMs);
  EXPECT_EQ(ReadFile(testing::TempDir() + "/seen").value_or(""), "$(first)\n0\nsecond\n0\n");
  EXPECT_EQ(failures_.back(), "--on-finding exited with status 3");
}

TEST_F(HookTest, ACommandThatReadsNothingAndHangsIsEndedAndTheNextRuns) {
  const std::string large(1 << 20, 'x');
  Run("sleep 600", {large, large}, 2, 100);
  EXPECT_THAT(failures_,
              ElementsAre(HasSubstr("took more than 100 ms"), HasSubstr("took more than 100 ms")));
}

}  // namespace
}  // namespace tracerd
