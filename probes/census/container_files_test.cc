#include "probes/census/container_files.h"

#include <gtest/gtest.h>

#include "protos/field_numbers.h"
#include "test/fake_proc.h"

namespace tracerd {
namespace {

class ContainerFilesTest : public testing::Test {
 protected:
  ContainerFilesTest() {
    proc_.Write("/proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    proc_.Write("/proc/1/mountinfo",
                "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
                "2 1 0:40 / /volumes/cache rw - tmpfs tmpfs rw\n");
    AddContainer(app_, 7, "/layers/app", "11 10 0:40 / /cache rw - tmpfs tmpfs rw\n");
    AddContainer(agent_, 8, "/layers/agent", "11 10 8:1 / /host rw - ext4 /dev/sda1 rw\n");
  }

  void AddContainer(const std::string& cgroup, int pid, const std::string& upper,
                    const std::string& volume) const {
    proc_.Write("/sys/fs/cgroup" + cgroup + "/cgroup.threads", std::to_string(pid));
    proc_.Write("/proc/" + std::to_string(pid) + "/mountinfo",
                "10 9 0:50 / / rw - overlay overlay rw,lowerdir=/layers/base,upperdir=" + upper +
                    ",workdir=/work\n" + volume);
  }

  // "CGROUP PATH", or empty.
  std::string Place(const std::string& name, const std::string& charged) {
    Inventory inventory;
    InventoryItem& item = inventory.items["key"];
    item = {.kind = fields::MemoryInventory::Kind::kCachedFile,
            .name = name,
            .size = 64 << 20,
            .cgroup = charged};
    files_.AddTo(&inventory, {app_, agent_});
    return item.container.empty() ? "" : item.container + " " + item.path_in_container;
  }

  FakeProc proc_;
  const std::string app_ = "/docker/" + std::string(64, 'a');
  const std::string agent_ = "/docker/" + std::string(64, 'b');
  ContainerFiles files_{proc_.procfs()};
};

TEST_F(ContainerFilesTest, AVolumesFileIsTheContainersThatItIsChargedTo) {
  EXPECT_EQ(Place("/volumes/cache/a", app_), app_ + " /cache/a");
  EXPECT_EQ(Place("/volumes/cache/a", "/system.slice"), "");
}

TEST_F(ContainerFilesTest, ToSeeTheMachinesFilesIsNotToOwnThem) {
  EXPECT_EQ(Place("/var/lib/db", "/system.slice"), "");
  EXPECT_EQ(Place("/layers/app/data", "/"), app_ + " /data");
}

TEST_F(ContainerFilesTest, ASharedLayerIsNobodysUnlessOneIsCharged) {
  EXPECT_EQ(Place("/layers/base/bin/sh", "/"), "");
  EXPECT_EQ(Place("/layers/base/bin/sh", app_), app_ + " /bin/sh");
}

}  // namespace
}  // namespace tracerd
