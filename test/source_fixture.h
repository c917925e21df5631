// For tests of data sources: a loop, a fake /proc, and the far end of their sink.

#ifndef TRACERD_TEST_SOURCE_FIXTURE_H_
#define TRACERD_TEST_SOURCE_FIXTURE_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "probes/data_source.h"
#include "test/fake_proc.h"
#include "test/queryable_trace.h"
#include "test/run_loop.h"

namespace tracerd {

// Keeps what it is told.
struct FakeServiceLink : ServiceLink {
  void Remark(const control::Setup& remarks) override { setup.MergeFrom(remarks); }
  void Fire(const std::string&) override {}
  void ReportLosses() override {}
  void OnExhausted() override {}

  control::Setup setup;
};

class SourceTest : public testing::Test {
 protected:
  struct Written {
    RecordHeader header;
    std::string packet;
  };

  SourceTest();

  // The context has one of these. A later one replaces it as what the test reads.
  PacketSink NewSink();

  // These run the loop until the source is done.
  void Start(DataSource* source);
  void Await(DataSource* source, void (DataSource::*call)(const Callback&));

  // Fills the sink until it refuses both data and state, as when the service has stalled.
  void Stall();
  // Lets it go on, and takes all that has waited.
  std::vector<Written> Recover();

  // What has been written since the last call.
  std::vector<Written> Take();
  // The same, as the data and state in a trace.
  QueryableTrace TakeTrace();
  // The IDs in the keys of those records.
  static std::vector<int32_t> IdsOf(RecordKind kind, const std::vector<Written>& records);

  EventLoop loop_;
  FakeProc proc_;
  std::optional<SharedRing> reader_;
  PacketSink sink_;
  RecordingSettings settings_;
  FakeServiceLink service_;
  Lull lull_;
  const SourceContext context_{&loop_, settings_, &sink_, &service_, &lull_};
};

}  // namespace tracerd

#endif  // TRACERD_TEST_SOURCE_FIXTURE_H_
