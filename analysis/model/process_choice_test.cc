#include "analysis/model/process_choice.h"

#include <gtest/gtest.h>

namespace tracerd {
namespace {

class ProcessChoiceTest : public testing::Test {
 protected:
  ProcessChoiceTest() {
    Add("postgres: bob hunter2", "postgres", "postgres", "postgres");
    Add("postgres: checkpointer", "postgres", "postgres: checkpointer", "postgres");
    Add("/bin/python3", "python3 gunicorn a:app", "python3 gunicorn a:app", "saver");
    Add("/opt/chrome --dir=/tmp/profile", "chrome", "chrome", "[pool]");
  }

  void Add(const char* name, const char* program, const char* shown, const char* thread_name) {
    const uint32_t upid = trace_.processes.size();
    trace_.processes.Add({.pid = upid,
                          .name = trace_.strings.Intern(name),
                          .program = trace_.strings.Intern(program),
                          .display_name = trace_.strings.Intern(shown)});
    trace_.threads.Add({.tid = upid, .name = trace_.strings.Intern(thread_name), .upid = upid});
    trace_.threads.Add({.tid = upid + 100, .name = trace_.strings.Intern("aide"), .upid = upid});
  }

  // Their IDs, or the error.
  std::string Choose(const std::string& value) const {
    const Result<std::vector<bool>> found = FindProcesses(trace_, {}, {value});
    if (!found.ok()) return found.status().message();
    std::string ids;
    for (size_t upid = 0; upid < found->size(); ++upid) {
      if ((*found)[upid]) ids += std::to_string(upid);
    }
    return ids;
  }

  TraceModel trace_;
};

TEST_F(ProcessChoiceTest, TakesAProgramsWordTheMainThreadsNameOrAPattern) {
  EXPECT_EQ(Choose("postgres"), "01");
  EXPECT_EQ(Choose("gunicorn"), "2");
  EXPECT_EQ(Choose("saver"), "2");
  EXPECT_EQ(Choose("[pool]"), "3");
  EXPECT_EQ(Choose("p*"), "012");
  EXPECT_EQ(Choose("aide"), "has no process named aide. The SQL table `process` lists them");
}

TEST_F(ProcessChoiceTest, HintsAtTheNearestNamesThatAReportMayShow) {
  EXPECT_EQ(Choose("chrom"), "has no process named chrom: did you mean chrome?");
  EXPECT_EQ(Choose("post"),
            "has no process named post: did you mean postgres, or postgres: checkpointer?");
  EXPECT_EQ(Choose("postgres: bob hunter"),
            "has no process named postgres: bob hunter: did you mean postgres?");
}

}  // namespace
}  // namespace tracerd
