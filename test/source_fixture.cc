#include "test/source_fixture.h"

#include "protos/trace_format.h"
#include "test/or_throw.h"
#include "transport/channel.h"

namespace tracerd {

SourceTest::SourceTest() : sink_(NewSink()) {}

PacketSink SourceTest::NewSink() {
  const UniqueFd memory = OrThrow(SharedRing::CreateMemory());
  SocketPair bell = OrThrow(MakeSocketPair());
  reader_ = OrThrow(SharedRing::Map(memory.get(), std::move(bell.near)));
  return {OrThrow(SharedRing::Map(memory.get(), std::move(bell.far))), kFirstProbesSequence, 0};
}

void SourceTest::Start(DataSource* source) {
  for (const auto call : {&DataSource::Prepare, &DataSource::Start}) {
    std::optional<Status> result;
    (source->*call)([&](const Status& status) { result = status; });
    RunUntil(&loop_, [&] { return result.has_value(); });
    OrThrow(*result);
  }
}

void SourceTest::Await(DataSource* source, void (DataSource::*call)(const Callback&)) {
  bool is_done = false;
  (source->*call)([&] { is_done = true; });
  RunUntil(&loop_, [&] { return is_done; });
}

void SourceTest::Stall() {
  WireWriter filler;
  filler.Append(std::string(1000, 'x'));
  while (sink_.WriteState({StateTopic::kClocks}, 0, filler)) continue;
}

std::vector<SourceTest::Written> SourceTest::Recover() {
  std::vector<Written> records;
  for (std::vector<Written> more = Take(); !more.empty(); more = Take()) {
    records.insert(records.end(), more.begin(), more.end());
    sink_.Publish();
  }
  return records;
}

std::vector<SourceTest::Written> SourceTest::Take() {
  std::vector<Written> records;
  while (const std::optional<Record> record = reader_->Next())
    records.push_back({record->header, std::string(record->packet)});
  reader_->Release();
  return records;
}

QueryableTrace SourceTest::TakeTrace() {
  std::string bytes;
  for (const Written& record : Take()) {
    if (record.header.kind != RecordKind::kBaseline) bytes += record.packet;
  }
  return QueryableTrace::FromBytes(bytes);
}

std::vector<int32_t> SourceTest::IdsOf(RecordKind kind, const std::vector<Written>& records) {
  std::vector<int32_t> ids;
  for (const Written& record : records) {
    if (record.header.kind == kind) ids.push_back(record.header.key.id);
  }
  return ids;
}

}  // namespace tracerd
