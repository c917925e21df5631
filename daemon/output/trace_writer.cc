#include "daemon/output/trace_writer.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>

#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

constexpr uint64_t kBatchSize = 384 << 10;
constexpr uint64_t kMarkerDistance = 256 << 10;
constexpr uint64_t kBytesPerTurn = 4 << 20;
constexpr int kBatchesPerTurn = 6;
constexpr size_t kPiecesPerCall = 512;

const SharedPackets& MarkerPacket() {
  static const SharedPackets packet = [] {
    WireWriter out;
    // The marker comes last, so a reader that finds it is at the start of the next packet.
    out.Message(fields::Trace::kPacket, [&] {
      out.Integer(fields::TracePacket::kTrustedPacketSequenceId, kServiceSequence);
      out.Bytes(fields::TracePacket::kSynchronizationMarker, kSyncMarker);
    });
    return std::make_shared<std::string>(out.bytes());
  }();
  return packet;
}

}  // namespace

TraceWriter::TraceWriter(EventLoop* loop, const OutputSettings& settings, OnDone on_done)
    : loop_(loop),
      on_done_(std::move(on_done)),
      next_turn_(Watch::Timer(loop, [this] { Write(); })) {
  if (settings.compression != Compression::kNone) compressor_.emplace(settings);
  WireWriter version;
  version.Message(fields::TracePacket::kTracerd, [&] {
    version.Integer(fields::TracerdPacket::kFormatVersion, kTraceFormatVersion);
    version.Integer(fields::TracerdPacket::kPromisesEnd, true);
  });
  const SharedPackets first = ServicePacket(version);
  since_marker_ = kMarkerDistance;
  MakeReady({*first, first});
}

TraceWriter::~TraceWriter() {
  if (file_.valid()) fcntl(file_.get(), F_SETFL, original_flags_);
}

void TraceWriter::Attach(UniqueFd file) {
  if (is_done_ || file_.valid()) return;
  file_ = std::move(file);
  original_flags_ = fcntl(file_.get(), F_GETFL);
  fcntl(file_.get(), F_SETFL, original_flags_ | O_NONBLOCK);
  writable_ = Watch::Writable(loop_, file_.get(), [this] {
    writable_.Stop();
    Write();
  });
  Flush();
}

void TraceWriter::Append(SharedPackets packets) {
  const std::string_view bytes = *packets;
  Enqueue({bytes, std::move(packets)});
}

void TraceWriter::AppendBorrowed(std::string_view packets) { Enqueue({packets, nullptr}); }

void TraceWriter::Enqueue(Piece piece) {
  if (is_done_ || piece.bytes.empty()) return;
  if (!compressor_) return MakeReady(std::move(piece));
  queued_bytes_ += piece.bytes.size();
  bytes_to_compress_ += piece.bytes.size();
  to_compress_.push_back(std::move(piece));
}

void TraceWriter::MakeReady(Piece piece) {
  queued_bytes_ += piece.bytes.size();
  since_marker_ += piece.bytes.size();
  ready_.push_back(std::move(piece));
  if (since_marker_ < kMarkerDistance) return;
  since_marker_ = 0;
  MakeReady({*MarkerPacket(), MarkerPacket()});
}

void TraceWriter::FillBatch() {
  for (; !to_compress_.empty() && batch_.size() < kBatchSize; to_compress_.pop_front())
    batch_ += to_compress_.front().bytes;
}

void TraceWriter::CompressBatch() {
  FillBatch();
  bytes_to_compress_ -= batch_.size();
  queued_bytes_ -= batch_.size();
  const SharedPackets packet = std::make_shared<std::string>(compressor_->Compress(batch_));
  batch_.clear();
  MakeReady({*packet, packet});
}

bool TraceWriter::Fits(uint64_t bytes, uint64_t limit) {
  const auto fits = [&] { return written_ + queued_bytes_ + bytes <= limit; };
  while (!fits() && bytes_to_compress_ != 0) CompressBatch();
  return fits();
}

void TraceWriter::Write() {
  if (is_done_) return;
  const auto has_batch = [&] { return bytes_to_compress_ >= (is_flushing_ ? 1 : kBatchSize); };
  for (int batch = 0; batch < kBatchesPerTurn && has_batch(); ++batch) CompressBatch();
  if (file_.valid() && !writable_.started()) WriteReady();
  if (is_done_) return;

  // Borrowed bytes need a copy now, and this one saves another.
  FillBatch();
  for (std::deque<Piece>* queue : {&to_compress_, &ready_}) {
    for (Piece& piece : *queue) {
      if (piece.owner) continue;
      piece.owner = std::make_shared<std::string>(piece.bytes);
      piece.bytes = *piece.owner;
    }
  }
  is_flushing_ &= bytes_to_compress_ != 0;
  if (has_batch() || (!ready_.empty() && file_.valid() && !writable_.started()))
    next_turn_.StartOnce(0);
  if (is_closing_ && queued_bytes_ == 0) Finish({});
}

void TraceWriter::WriteReady() {
  for (const uint64_t start = written_; !ready_.empty() && written_ - start < kBytesPerTurn;) {
    std::vector<iovec> parts;
    for (uint64_t size = 0;
         parts.size() < std::min(ready_.size(), kPiecesPerCall) && size < kBytesPerTurn;
         size += parts.back().iov_len) {
      const std::string_view bytes =
          ready_[parts.size()].bytes.substr(parts.empty() ? partly_written_ : 0);
      parts.push_back({const_cast<char*>(bytes.data()), bytes.size()});
    }
    const ssize_t size = writev(file_.get(), parts.data(), static_cast<int>(parts.size()));
    if (size < 0 && errno == EAGAIN) return writable_.Start();
    if (size < 0 && errno != EINTR) return Fail(Status(std::strerror(errno), errno));
    partly_written_ += std::max<ssize_t>(size, 0);
    for (; !ready_.empty() && partly_written_ >= ready_.front().bytes.size(); ready_.pop_front()) {
      const size_t whole = ready_.front().bytes.size();
      partly_written_ -= whole;
      queued_bytes_ -= whole;
      written_ += whole;
    }
  }
}

void TraceWriter::Flush() {
  is_flushing_ = true;
  Write();
}

void TraceWriter::Close() {
  if (!std::exchange(is_closing_, true)) Append(EndOfFilePacket());
  Flush();
}

void TraceWriter::Fail(const Status& error) {
  if (is_done_) return;
  // A pipe cannot take back half a packet, and refuses this.
  if (const off_t end = lseek(file_.get(), 0, SEEK_CUR); partly_written_ != 0 && end > 0)
    std::ignore = ftruncate(file_.get(), end - static_cast<off_t>(partly_written_));
  Finish(error);
}

void TraceWriter::Finish(const Status& status) {
  is_done_ = true;
  next_turn_ = {};
  writable_ = {};
  ready_.clear();
  to_compress_.clear();
  batch_.clear();
  queued_bytes_ = bytes_to_compress_ = 0;
  if (file_.valid()) fcntl(file_.get(), F_SETFL, original_flags_);
  // A network file system reports a full disk only now.
  const bool has_closed = !file_.valid() || close(file_.Release()) == 0;
  on_done_(has_closed || !status.ok() ? status : Status(std::strerror(errno), errno));
}

}  // namespace tracerd
