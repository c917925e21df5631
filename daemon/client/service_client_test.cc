// What the client does between the service's closing of a file and the removal of an older one.

#include "daemon/client/service_client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <mutex>

#include "base/files.h"
#include "base/strings.h"
#include "test/or_throw.h"
#include "test/run_loop.h"

namespace {

// The disk: it notes what is synced, and is as slow and as broken as a test wants.
std::mutex synced_mutex;
std::vector<std::string> synced_paths;
std::atomic<bool> is_disk_stuck;
std::atomic<int> disk_error;

}  // namespace

extern "C" int fsync(int fd) {
  {
    const std::lock_guard lock(synced_mutex);
    synced_paths.push_back(std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", fd)));
  }
  is_disk_stuck.wait(true);
  errno = disk_error;
  return disk_error == 0 ? 0 : -1;
}

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ServiceClientTest : public testing::Test {
 protected:
  ServiceClientTest() {
    EXPECT_NE(mkdtemp(directory_.data()), nullptr);
    directory_ = std::filesystem::canonical(directory_);
    TakeSynced();
    disk_error = 0;
  }
  ~ServiceClientTest() override { std::filesystem::remove_all(directory_); }

  void Connect(OutputFiles::Naming naming) {
    naming.path = directory_ + "/m.t";
    OrThrow(files_.emplace(naming).Prepare());
    SocketPair sockets = OrThrow(MakeSocketPair());
    client_.emplace(&loop_, std::move(sockets.near), &*files_,
                    [this](const control::Reply& reply) { replies_.push_back(reply); });
    service_.emplace(
        &loop_, std::move(sockets.far),
        [this](const std::string&) {
          OrThrow(WriteAll(service_->TakeDescriptor().get(), "new", ""));
          return ++files_written_ != 0;
        },
        [](const std::string&) {});
  }

  // As the service: asks for the next file, fills it and closes it.
  void WriteNextFile() {
    const uint32_t id = files_written_ + 1;
    control::Reply reply;
    reply.mutable_need_output()->set_file(id);
    service_->Send(reply.SerializeAsString());
    RunUntil(&loop_, [&] { return files_written_ == id; });
    reply.Clear();
    reply.mutable_file_closed()->set_file(id);
    service_->Send(reply.SerializeAsString());
  }

  void AwaitReplies(size_t count) {
    RunUntil(&loop_, [&] { return replies_.size() == count; });
  }

  static void SetDiskStuck(bool is_stuck) {
    is_disk_stuck = is_stuck;
    is_disk_stuck.notify_all();
  }

  static std::vector<std::string> TakeSynced() {
    const std::lock_guard lock(synced_mutex);
    return std::exchange(synced_paths, {});
  }

  std::string Visible() const {
    std::vector<std::string> names = OrThrow(ListDirectory(directory_));
    std::erase_if(names, [](const std::string& name) { return name.ends_with(".list"); });
    return Join(names, " ");
  }

  std::string directory_ = testing::TempDir() + "/client-XXXXXX";
  EventLoop loop_;
  std::optional<OutputFiles> files_;
  std::optional<ServiceClient> client_;
  std::optional<Channel> service_;
  std::vector<control::Reply> replies_;
  uint32_t files_written_ = 0;
};

TEST_F(ServiceClientTest, AnOldFileStaysUntilTheNewIsOnTheDiskAndTheRecordingGoesOn) {
  Connect({.is_numbered = true, .keep = 1});
  WriteNextFile();
  AwaitReplies(1);
  EXPECT_THAT(TakeSynced(), ElementsAre(directory_ + "/m.0001.t", directory_));

  SetDiskStuck(true);
  WriteNextFile();
  WriteNextFile();
  control::Reply finished;
  finished.mutable_finished();
  service_->Send(finished.SerializeAsString());
  RunFor(&loop_, 30);
  EXPECT_EQ(Visible(), "m.0001.t m.0002.t m.0003.t");
  EXPECT_EQ(replies_.size(), 1);

  SetDiskStuck(false);
  AwaitReplies(4);
  EXPECT_EQ(Visible(), "m.0003.t");
  EXPECT_TRUE(replies_.back().has_finished());
}

TEST_F(ServiceClientTest, AFileThatCannotBeSyncedPushesOutNone) {
  Connect({.is_numbered = true, .keep = 1});
  WriteNextFile();
  AwaitReplies(1);
  disk_error = EIO;
  WriteNextFile();
  AwaitReplies(2);
  EXPECT_EQ(Visible(), "m.0001.t m.0002.t");
  EXPECT_THAT(replies_.back().file_closed().error(), HasSubstr("m.0002.t: Input/output error"));
}

TEST_F(ServiceClientTest, ASnapshotReplacesAnEarlierFileOnlyOnceItIsOnTheDisk) {
  OrThrow(WriteFile(directory_ + "/m.t", "old"));
  Connect({});
  SetDiskStuck(true);
  WriteNextFile();
  RunFor(&loop_, 30);
  EXPECT_EQ(OrThrow(ReadFile(directory_ + "/m.t")), "old");
  SetDiskStuck(false);
  AwaitReplies(1);
  EXPECT_EQ(OrThrow(ReadFile(directory_ + "/m.t")), "new");
  EXPECT_THAT(TakeSynced(), ElementsAre(HasSubstr("/tracerd-new-"), directory_));
}

TEST_F(ServiceClientTest, ASeriesThatKeepsAllWaitsForNoDisk) {
  Connect({.is_numbered = true});
  WriteNextFile();
  AwaitReplies(1);
  EXPECT_THAT(TakeSynced(), testing::IsEmpty());
}

}  // namespace
}  // namespace tracerd
