#ifndef TRACERD_TEST_LIVE_STACK_FIXTURE_H_
#define TRACERD_TEST_LIVE_STACK_FIXTURE_H_

#include <string>

#include "test/live/bpf_fixture.h"

namespace tracerd {

class LiveStackTest : public LiveBpfTest {
 protected:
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
