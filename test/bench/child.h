// The programs that a benchmark runs, and what they cost.

#ifndef TRACERD_TEST_BENCH_CHILD_H_
#define TRACERD_TEST_BENCH_CHILD_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tracerd {

double NowSeconds();

struct Cost {
  double seconds = 0;
  double cpu_seconds = 0;
  double peak_mib = 0;
  // Sampled every 5 ms, if asked for.
  double peak_anonymous_mib = 0;
};

// A shell command that is running. Its standard error goes to NAME.log.
class Child {
 public:
  Child(const std::string& name, const std::string& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Throws unless it succeeds.
  Cost Wait(bool samples_memory = false);
  // Its cost includes the processes that it leaves behind.
  Cost Stop(int signal);

  // Of it and its descendants.
  double PssMib() const;
  // Samples that every millisecond until it ends.
  double PeakPssMib() const;
  double BpfMapsMib() const;
  double CpuSecondsSoFar() const;
  double ContextSwitches() const;
  std::string Log() const;

 private:
  std::vector<pid_t> Family() const;

  std::string name_;
  double start_;
  pid_t pid_;
};

// Runs it to its end, and returns the last number that it prints.
double NumberFrom(const std::string& command);

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_CHILD_H_
