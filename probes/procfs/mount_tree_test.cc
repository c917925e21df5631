#include "probes/procfs/mount_tree.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tracerd {
namespace {

using testing::ElementsAre;

std::vector<int64_t> IdsOnWayTo(const MountTree& tree, std::string_view path) {
  std::vector<int64_t> ids;
  for (const Mount* const mount : tree.WayTo(path)) ids.push_back(mount->id);
  return ids;
}

TEST(MountTree, APathLeadsToTheTopOfEachStackAndPastWhatIsCovered) {
  const MountTree tree(
      "3 2 0:3 / /run rw - tmpfs a rw\n"
      "2 1 8:1 / / rw - ext4 a rw\n"
      "4 3 0:4 / /run/user/my\\040own rw - tmpfs a rw\n"
      "5 3 0:5 / /run/user rw - autofs a rw\n"
      "6 5 0:6 / /run/user rw - nfs a rw\n");
  EXPECT_THAT(IdsOnWayTo(tree, "/"), ElementsAre(2));
  EXPECT_THAT(IdsOnWayTo(tree, "/run/user/my own"), ElementsAre(2, 3, 6, 6));
  EXPECT_THAT(tree.PointsOn(tree.mounts()[0]), ElementsAre("/run/user", "/run/user/my own"));
}

TEST(MountTree, TheRootMayBeItsOwnParentOrNotListed) {
  EXPECT_THAT(IdsOnWayTo(MountTree("1 1 0:2 / / rw - rootfs a rw\n"), "/a"), ElementsAre(1, 1));
  EXPECT_THAT(IdsOnWayTo(MountTree("9 7 0:3 / /dev/shm rw - tmpfs a rw\n"), "/dev/shm"),
              ElementsAre(7, 7, 9));
  EXPECT_THAT(IdsOnWayTo(MountTree(""), "/a"), ElementsAre(0, 0));
}

TEST(MountTree, OnlyWholeNamesMakeAPathsDirectory) {
  EXPECT_EQ(PathBelow("/tmp", "/tmp/a"), "/a");
  EXPECT_EQ(PathBelow("/tmp", "/tmp2/a"), std::nullopt);
  EXPECT_EQ(JoinBelow("/", *PathBelow("/", "/")), "/");
  EXPECT_EQ(JoinBelow("/", *PathBelow("/", "/a")), "/a");
}

}  // namespace
}  // namespace tracerd
