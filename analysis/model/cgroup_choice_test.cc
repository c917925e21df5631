#include "analysis/model/cgroup_choice.h"

#include <gtest/gtest.h>

namespace tracerd {
namespace {

std::string Choose(const std::string& wanted) {
  const Result<std::string> path = ChooseCgroup({{"/a/db", ""},
                                                 {"/b/db", ""},
                                                 {"/b/web", ""},
                                                 {"/lxc.payload.web", "lxc web"},
                                                 {"/lxc.payload.web/init", "lxc web"}},
                                                wanted);
  return path.ok() ? *path : path.status().message();
}

TEST(CgroupChoice, APathComesBeforeANameAndANameBeforeTheEndOfAPath) {
  EXPECT_EQ(Choose("/sys/fs/cgroup/b/web/"), "/b/web");
  EXPECT_EQ(Choose("web"), "/lxc.payload.web");
  EXPECT_EQ(Choose("init"), "/lxc.payload.web/init");
  EXPECT_EQ(Choose("db"), "has several cgroups named db: give a path, such as /a/db");
  EXPECT_EQ(Choose("nit"), "");
}

}  // namespace
}  // namespace tracerd
