#include "test/bench/child.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

double CpuSeconds(const rusage& usage) {
  return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

// Zero if the process has gone.
double ProcNumber(pid_t pid, const char* file, const std::string& key) {
  const Result<std::string> text = ReadFile(fmt::format("/proc/{}/{}", pid, file));
  const size_t at = text.ok() ? text->find("\n" + key + ":") : std::string::npos;
  return at == std::string::npos ? 0 : std::strtod(text->c_str() + at + key.size() + 2, nullptr);
}

}  // namespace

double NowSeconds() { return BootNanos() / 1e9; }

Child::Child(const std::string& name, const std::string& command) : name_(name) {
  std::filesystem::remove(name + ".log");
  start_ = NowSeconds();
  pid_ =
      OrThrow(Spawn({"sh", "-c", fmt::format("exec >/dev/null 2>{}.log; exec {}", name, command)}));
}

Child::~Child() {
  if (pid_ != 0 && kill(pid_, SIGTERM) == 0) WaitFor(pid_);
}

Cost Child::Wait(bool samples_memory) {
  Cost cost;
  rusage usage{};
  int status = 0;
  while (wait4(pid_, &status, samples_memory ? WNOHANG : 0, &usage) == 0) {
    cost.peak_anonymous_mib =
        std::max(cost.peak_anonymous_mib, ProcNumber(pid_, "status", "RssAnon") / 1024);
    usleep(5000);
  }
  pid_ = 0;
  if (status != 0)
    throw std::runtime_error(fmt::format("{} {}: {}", name_, DescribeExit(status), Log()));
  cost.seconds = NowSeconds() - start_;
  cost.cpu_seconds = CpuSeconds(usage);
  cost.peak_mib = usage.ru_maxrss / 1024.0;
  return cost;
}

Cost Child::Stop(int signal) {
  const std::vector<pid_t> family = Family();
  kill(pid_, signal);
  Cost cost = Wait();
  // The benchmark is a subreaper, so orphans are its children.
  for (const pid_t orphan : family) {
    rusage usage{};
    if (wait4(orphan, nullptr, 0, &usage) == orphan) cost.cpu_seconds += CpuSeconds(usage);
  }
  return cost;
}

double Child::PssMib() const {
  double sum = 0;
  for (const pid_t pid : Family()) sum += ProcNumber(pid, "smaps_rollup", "Pss") / 1024;
  return sum;
}

double Child::PeakPssMib() const {
  double peak = 0;
  for (siginfo_t ended{};
       waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0;
       usleep(1000))
    peak = std::max(peak, PssMib());
  return peak;
}

double Child::BpfMapsMib() const {
  double bytes = 0;
  for (const pid_t pid : Family()) {
    for (const std::string& fd : ListDirectory(fmt::format("/proc/{}/fdinfo", pid)).value_or({}))
      bytes += ProcNumber(pid, ("fdinfo/" + fd).c_str(), "memlock");
  }
  return bytes / (1 << 20);
}

double Child::CpuSecondsSoFar() const {
  double sum = 0;
  for (const pid_t pid : Family()) {
    if (clockid_t clock = 0; clock_getcpuclockid(pid, &clock) == 0) sum += ClockNanos(clock) / 1e9;
  }
  return sum;
}

double Child::ContextSwitches() const {
  double sum = 0;
  for (const pid_t pid : Family())
    sum += ProcNumber(pid, "status", "voluntary_ctxt_switches") +
           ProcNumber(pid, "status", "nonvoluntary_ctxt_switches");
  return sum;
}

std::string Child::Log() const {
  const Result<std::string> text = ReadFile(name_ + ".log");
  return text.ok() ? *text : "";
}

std::vector<pid_t> Child::Family() const {
  std::vector<pid_t> family = {pid_};
  for (size_t i = 0; i < family.size(); ++i) {
    const Result<std::string> children =
        ReadFile(fmt::format("/proc/{0}/task/{0}/children", family[i]));
    if (!children.ok()) continue;
    for (const std::string_view child : Split(*children))
      family.push_back(ParseNumber<pid_t>(child).value_or(pid_));
  }
  return family;
}

double NumberFrom(const std::string& command) {
  Child("number", command + " >number").Wait();
  const std::string text = OrThrow(ReadFile("number"));
  return std::stod(std::string(Split(text, " \r\n").back()));
}

}  // namespace tracerd
