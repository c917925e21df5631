// Tests that use the programs as a user does: from a shell, in a directory of their own.

#ifndef TRACERD_TEST_SHELL_FIXTURE_H_
#define TRACERD_TEST_SHELL_FIXTURE_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "test/queryable_trace.h"

namespace tracerd {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

class ShellTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Runs it with `bash -e` and shell_helpers.sh. The programs are on PATH, and $PROJECT has the
  // test's data files. Whatever it leaves running is ended.
  Outcome Try(const std::string& script) const;
  // Throws unless it succeeds. Returns its output, trimmed.
  std::string Sh(const std::string& script) const;
  // The page's document once it has run. Whatever it says to the console is in `err`.
  Outcome Browse(const std::string& page) const;

  std::string Path(const std::string& name) const { return directory_ + "/" + name; }
  std::string Read(const std::string& name) const;
  void Write(const std::string& name, std::string_view content) const;
  QueryableTrace Trace(const std::string& name) const {
    return QueryableTrace::FromFile(Path(name + ".pftrace"));
  }

 private:
  std::string directory_;
};

// Runs in a mount namespace of its own, which has tracefs and hides the machine's tracerd service.
// A test fails if it leaves anything in tracefs. Other tracers may be at work meanwhile, so a test
// looks only at its own instances: see own_tracefs.sh.
class LiveTest : public ShellTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Of the SIGUSR1s that the workload sent itself.
  static int64_t CountSignals(const QueryableTrace& trace);
  static int64_t CountLost(const QueryableTrace& trace);

 private:
  bool is_watching_tracefs_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_SHELL_FIXTURE_H_
