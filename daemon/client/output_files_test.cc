#include "daemon/client/output_files.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.h"
#include "base/strings.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

class OutputFilesTest : public testing::Test {
 protected:
  OutputFilesTest() { EXPECT_NE(mkdtemp(directory_.data()), nullptr); }
  ~OutputFilesTest() override { std::filesystem::remove_all(directory_); }

  std::string Path(const std::string& name) const { return directory_ + "/" + name; }
  std::string Read(const std::string& name) const { return OrThrow(ReadFile(Path(name))); }
  void Write(const std::string& name, std::string_view text) const {
    OrThrow(WriteFile(Path(name), text));
  }
  std::string Visible() const {
    std::vector<std::string> names = OrThrow(ListDirectory(directory_));
    std::erase_if(names, [](const std::string& name) { return name.ends_with(".list"); });
    return Join(names, " ");
  }

  OutputFiles::Naming Series(uint32_t keep) const {
    return {.path = Path("m.t"), .is_numbered = true, .snapshot_size = 1, .keep = keep};
  }
  static void Fill(OutputFiles* files, const OutputFile& file, bool is_whole = true) {
    OrThrow(WriteAll(file.fd.get(), "trace", file.path));
    OrThrow(files->OnClosed(file.path, is_whole));
  }
  void Rotate(uint32_t keep, int count) const {
    OutputFiles files(Series(keep));
    OrThrow(files.Prepare());
    for (int i = 0; i < count; ++i) Fill(&files, OrThrow(files.TakeTrace()));
  }

  std::string directory_ = testing::TempDir() + "output-XXXXXX";
};

TEST_F(OutputFilesTest, KeepRemovesOnlyWhatTheSeriesWrote) {
  Write("m.20261224.t", "a user's");
  Write("m.0002.t", "a user's");
  Rotate(2, 4);
  EXPECT_EQ(Visible(), "m.0002.t m.0005.t m.0006.t m.20261224.t");
}

TEST_F(OutputFilesTest, ALaterRecordingPrunesTheEarlierOnesFilesUnlessTheyWereChanged) {
  Rotate(0, 3);
  Write("m.0002.t", "copied over it");
  Rotate(2, 2);
  EXPECT_EQ(Visible(), "m.0002.t m.0004.t m.0005.t");
}

TEST_F(OutputFilesTest, TwoRecordingsCannotShareASeries) {
  {
    OutputFiles first(Series(0));
    OrThrow(first.Prepare());
    EXPECT_THAT(OutputFiles(Series(0)).Prepare().message(),
                HasSubstr("another recording is writing"));
    EXPECT_THAT(OutputFiles(Series(0)).Prepare().message(), HasSubstr("m.NNNN.t"));
  }
  EXPECT_THAT(OrThrow(ListDirectory(directory_)), testing::IsEmpty());
}

TEST_F(OutputFilesTest, AFileThatFailsPushesOutNone) {
  OutputFiles files(Series(2));
  OrThrow(files.Prepare());
  for (const bool is_whole : {true, true, false, false})
    Fill(&files, OrThrow(files.TakeSnapshot()), is_whole);
  for (const bool is_whole : {true, true, false})
    Fill(&files, OrThrow(files.TakeTrace()), is_whole);
  EXPECT_EQ(Visible(), "m.0001.t m.0002.t m.0003.t m.snapshot-0001.t m.snapshot-0002.t");
}

TEST_F(OutputFilesTest, UnfinishedFilesCountApartFromWholeOnes) {
  Rotate(2, 2);
  for (int killed = 0; killed < 3; ++killed) {
    OutputFiles files(Series(2));
    OrThrow(files.Prepare());
    OrThrow(WriteAll(OrThrow(files.TakeTrace()).fd.get(), "half", ""));
  }
  {
    OutputFiles on_full_disk(Series(2));
    OrThrow(on_full_disk.Prepare());
    OrThrow(on_full_disk.OnClosed(OrThrow(on_full_disk.TakeTrace()).path, false));
  }
  Rotate(2, 1);
  EXPECT_EQ(Visible(), "m.0002.t m.0004.t m.0005.t m.0006.t");
  Rotate(2, 2);
  EXPECT_EQ(Visible(), "m.0007.t m.0008.t");
}

TEST_F(OutputFilesTest, OnlyTheFileThatWasOpenedIsReplaced) {
  Write("t", "earlier");
  Write("notes", "a user's");
  OutputFiles files({.path = Path("t")});
  OrThrow(files.Prepare());
  std::filesystem::rename(Path("t"), Path("moved"));
  std::filesystem::create_symlink("notes", Path("t"));
  Fill(&files, OrThrow(files.TakeTrace()));
  EXPECT_EQ(Read("notes"), "a user's");
  EXPECT_EQ(Read("moved"), "trace");
}

TEST_F(OutputFilesTest, AReaderKeepsTheFileThatIsReplacedAndALinkStaysALink) {
  Write("real", "earlier");
  std::filesystem::create_symlink("real", Path("link"));
  const UniqueFd reader = OrThrow(OpenFile(Path("real"), O_RDONLY));
  OutputFiles files({.path = Path("link")});
  OrThrow(files.Prepare());
  Fill(&files, OrThrow(files.TakeTrace()));
  EXPECT_EQ(OrThrow(ReadToEnd(reader.get(), "")), "earlier");
  EXPECT_EQ(Read("real"), "trace");
  EXPECT_TRUE(std::filesystem::is_symlink(Path("link")));
}

TEST_F(OutputFilesTest, ASnapshotReplacesAFileOnlyWhenItIsWhole) {
  Write("now", "earlier");
  for (const bool is_whole : {false, true}) {
    {
      OutputFiles files({.path = Path("now")});
      OrThrow(files.Prepare());
      Fill(&files, OrThrow(files.TakeTrace()), is_whole);
    }
    EXPECT_EQ(Read("now"), is_whole ? "trace" : "earlier");
    EXPECT_EQ(Visible(), "now");
  }
}

}  // namespace
}  // namespace tracerd
