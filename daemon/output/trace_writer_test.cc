#include "daemon/output/trace_writer.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>

#include "base/files.h"
#include "test/or_throw.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"
#include "test/run_loop.h"

namespace tracerd {
namespace {

class TraceWriterTest : public testing::Test {
 protected:
  static constexpr int kEvents = 20'000;

  void Open(Compression compression) {
    result_.reset();
    writer_.emplace(&loop_, OutputSettings{.compression = compression},
                    [this](const Status& status) { result_ = status; });
  }

  void AppendEvents() {
    const auto event =
        std::make_shared<std::string>(EncodeTrace(TextEvent(1, 1, "cpu_idle { state: 1 }")));
    for (int i = 0; i < kEvents; ++i) writer_->Append(event);
  }

  // Returns the file.
  std::string CloseIntoFile() {
    const UniqueFd file(memfd_create("trace", 0));
    writer_->Attach(UniqueFd(dup(file.get())));
    writer_->Close();
    RunUntil(&loop_, [&] { return result_.has_value(); });
    lseek(file.get(), 0, SEEK_SET);
    return OrThrow(ReadToEnd(file.get(), "the trace"));
  }

  static size_t CountEvents(const std::string& bytes) {
    return QueryableTrace::FromBytes(bytes).model().events.size();
  }

  EventLoop loop_;
  std::optional<TraceWriter> writer_;
  std::optional<Status> result_;
};

TEST_F(TraceWriterTest, WritesWhatCameBeforeItsDescriptorWithEachCompression) {
  for (const Compression compression :
       {Compression::kNone, Compression::kDeflate, Compression::kZstd}) {
    Open(compression);
    AppendEvents();
    const std::string bytes = CloseIntoFile();
    EXPECT_EQ(CountEvents(bytes), kEvents);
    EXPECT_EQ(bytes.size(), writer_->written());
    EXPECT_EQ(bytes.size() < kEvents, compression != Compression::kNone);
  }
}

TEST_F(TraceWriterTest, CopiesBorrowedBytesThatItCannotWriteYet) {
  Open(Compression::kNone);
  std::string borrowed = EncodeTrace(TextEvent(1, 1, "cpu_idle { state: 1 }"));
  writer_->AppendBorrowed(borrowed);
  writer_->Write();
  borrowed.assign(borrowed.size(), '\0');
  EXPECT_EQ(CountEvents(CloseIntoFile()), 1);
}

TEST_F(TraceWriterTest, AFullPipeLeavesABacklogAndDoesNotBlock) {
  int ends[2];
  ASSERT_EQ(pipe2(ends, O_NONBLOCK), 0);
  const UniqueFd reader(ends[0]);
  fcntl(ends[1], F_SETFL, 0);
  Open(Compression::kNone);
  writer_->Attach(UniqueFd(ends[1]));
  AppendEvents();
  writer_->Close();
  EXPECT_GT(writer_->backlog(), 0);

  std::string bytes;
  RunUntil(&loop_, [&] {
    char chunk[1 << 16];
    const ssize_t size = read(reader.get(), chunk, sizeof(chunk));
    if (size > 0) bytes.append(chunk, size);
    return size == 0;
  });
  EXPECT_EQ(CountEvents(bytes), kEvents);
}

TEST_F(TraceWriterTest, AFailedWriteLeavesWholePackets) {
  Open(Compression::kNone);
  AppendEvents();
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{10'001, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string bytes = CloseIntoFile();
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(result_->error_number(), EFBIG);
  EXPECT_GT(CountEvents(bytes), 100);
  EXPECT_EQ(QueryableTrace::FromBytes(bytes).Troubles(), "trace_ends_early 1");
}

}  // namespace
}  // namespace tracerd
