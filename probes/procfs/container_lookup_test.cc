#include "probes/procfs/container_lookup.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "test/fake_proc.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

class ContainerLookupTest : public testing::Test {
 protected:
  std::string NameOf(const std::string& cgroup) const {
    return LookUpContainers(proc_.procfs(), {cgroup})[cgroup];
  }

  FakeProc proc_;
  const std::string id_ = "3f2a9c1b7d4e" + std::string(52, '0');
  const std::string pod_ = "/kubepods.slice/kubepods-pod0a1b2c3d_1111_2222_3333_444455556666.slice";
  const std::string in_pod_ = pod_ + "/cri-containerd-" + id_ + ".scope";
};

TEST_F(ContainerLookupTest, APodAndItsContainerAreNamedByTheirLogs) {
  proc_.Write("/var/log/pods/shop_web-1_0a1b2c3d-1111-2222-3333-444455556666/my-app/0.log", "");
  proc_.Write("/var/log/containers/web-1_shop_my-app-" + id_ + ".log", "");
  EXPECT_EQ(NameOf(pod_), "shop/web-1");
  EXPECT_EQ(NameOf(in_pod_), "shop/web-1/my-app");
  EXPECT_EQ(NameOf(in_pod_ + "/below"), "");
  EXPECT_EQ(NameOf(pod_ + "/cri-containerd-" + std::string(64, '4') + ".scope"), "");
}

TEST_F(ContainerLookupTest, ALogsNameMayBeCutWithinTheId) {
  proc_.Write("/var/log/containers/web_shop_app-3f2a9c1b.log", "");
  EXPECT_EQ(NameOf(in_pod_), "shop/web/app");
}

TEST_F(ContainerLookupTest, DockersDataMayBeElsewhere) {
  proc_.Write("/proc/1/root/etc/docker/daemon.json", R"({"data-root": "/data"})");
  proc_.Write("/proc/1/root/data/containers/" + id_ + "/config.v2.json", R"({"Name": "/db"})");
  EXPECT_EQ(NameOf("/system.slice/docker-" + id_ + ".scope"), "db");
}

TEST_F(ContainerLookupTest, PodmanHasTwoListsAndADamagedOneCostsOnlyItsOwn) {
  const std::string lists = "/var/lib/containers/storage/overlay-containers/";
  proc_.Write(lists + "containers.json", R"([{"id": 4, "na)");
  proc_.Write(lists + "volatile-containers.json",
              fmt::format(R"([7, {{"id": "{}", "names": ["cache"]}}])", id_));
  EXPECT_EQ(NameOf("/machine.slice/libpod-" + id_ + ".scope"), "cache");
  EXPECT_EQ(NameOf("/machine.slice/libpod-conmon-" + id_ + ".scope"), "");
}

TEST_F(ContainerLookupTest, ACgroupIsFoundByItsContainersNameOrId) {
  proc_.Write("/proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
  proc_.Write("/sys/fs/cgroup" + in_pod_ + "/cgroup.threads", "7\n");
  proc_.Write("/var/log/containers/web_shop_app-" + id_ + ".log", "");
  const CgroupTree tree = OrThrow(CgroupTree::Find(proc_.procfs()));
  EXPECT_EQ(FindCgroupOfContainer(proc_.procfs(), tree, "shop/web/app"), in_pod_);
  EXPECT_EQ(FindCgroupOfContainer(proc_.procfs(), tree, "3f2a9c1b7d4e"), in_pod_);
  EXPECT_EQ(FindCgroupOfContainer(proc_.procfs(), tree, "0a1b2c3d"), pod_);
  EXPECT_EQ(FindCgroupOfContainer(proc_.procfs(), tree, "shop/web/other"), "");
}

TEST_F(ContainerLookupTest, APodWithTheNodesCgroupsMountedFindsWhereItsNamespaceIs) {
  proc_.Write("/proc/self/mountinfo",
              "30 1 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup2 rw\n"
              "31 1 0:26 /../.. /node/cgroup ro - cgroup2 cgroup2 rw\n");
  proc_.Write("/proc/self/cgroup", "0::/\n");
  proc_.Write("/node/cgroup/pods/other/cgroup.procs", "1\n");
  proc_.Write("/node/cgroup/pods/own/cgroup.procs", fmt::format("{}\n", getpid()));
  const CgroupTree tree = OrThrow(CgroupTree::Find(proc_.procfs()));
  EXPECT_EQ(tree.top(), "/");
  EXPECT_EQ(tree.namespace_root(), "/pods/own");
  EXPECT_EQ(tree.Read("/pods/other", "cgroup.procs"), "1\n");
}

}  // namespace
}  // namespace tracerd
