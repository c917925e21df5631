#ifndef TRACERD_TEST_LIVE_STACK_FIXTURE_H_
#define TRACERD_TEST_LIVE_STACK_FIXTURE_H_

#include <string>

#include "test/shell_fixture.h"

namespace tracerd {

// The guests have BPF, uprobes and perf events whatever this machine has.
class LiveStackTest : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (IsSkipped()) return;
    static const std::string kSummary =
        Try("tracerd -q memory --heap -o probe.pftrace -- true").err;
    for (const char* lack :
         {"cannot read /sys/kernel/btf", "it takes CAP_BPF", "this kernel has no"}) {
      if (kSummary.find(lack) != std::string::npos) GTEST_SKIP() << kSummary;
    }
  }

  // In MiB, of the sites whose stacks match the pattern.
  double HeldBy(const std::string& trace, const std::string& kind,
                const std::string& pattern) const {
    const int64_t size =
        Trace(trace).Number("select coalesce(sum(size), 0) from memory_site where kind = '" + kind +
                            "' and stack_str(callsite_id) glob '" + pattern + "'");
    return static_cast<double>(size) / (1 << 20);
  }
};

}  // namespace tracerd

#endif  // TRACERD_TEST_LIVE_STACK_FIXTURE_H_
