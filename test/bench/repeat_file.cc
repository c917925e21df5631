// Makes many files of one that tracerd has rotated out, since nobody can wait a day for a
// benchmark. Usage: repeat_file series|hosts FILE COUNT DIRECTORY
//
// In a series, each copy is later than the one before by the file's length. Of hosts, each copy has
// another host's name. FILE is not compressed, and not the first of its recording. The copies are
// compressed as tracerd does it.

#include <fmt/format.h>
#include <zstd.h>

#include <filesystem>
#include <span>

#include "base/files.h"
#include "base/strings.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "protos/wire_writer.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
namespace own_field = fields::TracerdPacket;

// The numbers of the fields from a packet down to one value.
using FieldPath = std::vector<uint32_t>;

const FieldPath kStartPath = {packet_field::kTracerd, own_field::kFileBounds,
                              fields::FileBounds::kStartTs};
const FieldPath kEndPath = {packet_field::kTracerd, own_field::kFileBounds,
                            fields::FileBounds::kEndTs};
const FieldPath kHostPath = {packet_field::kTracerd, own_field::kHost, fields::Host::kName};
const FieldPath kEventTimePath = {packet_field::kFtraceEvents, fields::FtraceEventBundle::kEvent,
                                  fields::FtraceEvent::kTimestamp};

// `change` gets each field at the end of the path.
template <typename Change>
std::string Rewrite(std::string_view message, std::span<const uint32_t> path,
                    const Change& change) {
  WireWriter out;
  WireReader reader(message);
  WireField field;
  for (const char* start = message.data(); reader.Next(&field); start = reader.rest().data()) {
    if (field.number != path.front()) {
      out.Append({start, reader.rest().data()});
    } else if (path.size() > 1) {
      out.Bytes(field.number, Rewrite(field.bytes, path.subspan(1), change));
    } else {
      change(field, &out);
    }
  }
  return out.bytes();
}

class Original {
 public:
  explicit Original(const std::string& path) : bytes_(OrThrow(ReadFile(path))) {
    MessageView(bytes_).ForEachMessage(fields::Trace::kPacket, [&](MessageView packet) {
      packets_.push_back(packet.bytes());
      Rewrite(packet.bytes(), kStartPath, [&](WireField ts, WireWriter*) { start_ = ts.value; });
      Rewrite(packet.bytes(), kEndPath, [&](WireField ts, WireWriter*) { end_ = ts.value; });
    });
    if (start_ == 0 || end_ <= start_)
      throw std::runtime_error(path + " is not a later file of an uncompressed series");
  }

  std::string Copy(uint64_t lengths_later, const std::string& host) const {
    constexpr size_t kBatchSize = 384 << 10;
    WireWriter file;
    WireWriter batch;
    for (size_t i = 0; i < packets_.size(); ++i) {
      const bool is_header_or_marker = i < 2;
      (is_header_or_marker ? file : batch)
          .Bytes(fields::Trace::kPacket, Change(packets_[i], lengths_later, host));
      if (batch.bytes().size() < kBatchSize && i + 1 < packets_.size()) continue;
      file.Message(fields::Trace::kPacket, [&] {
        file.Bytes(packet_field::kZstdCompressedPackets, Compress(batch.bytes()));
      });
      batch.Clear();
    }
    return file.bytes();
  }

 private:
  std::string Change(std::string_view packet, uint64_t lengths_later,
                     const std::string& host) const {
    const uint64_t delay = lengths_later * (end_ - start_);
    const auto delay_it = [&](WireField ts, WireWriter* out) {
      out->Integer(ts.number, ts.value + delay);
    };
    if (MessageView(packet).Has(packet_field::kFtraceEvents))
      return Rewrite(packet, kEventTimePath, delay_it);
    std::string changed = Rewrite(
        packet, kHostPath, [&](WireField name, WireWriter* out) { out->Bytes(name.number, host); });
    changed = Rewrite(Rewrite(changed, kStartPath, delay_it), kEndPath, delay_it);
    // State from before the file is the same at the head of every copy.
    if (MessageView(packet).Find(packet_field::kTimestamp).value < start_) return changed;
    return Rewrite(changed, FieldPath{packet_field::kTimestamp}, delay_it);
  }

  static std::string Compress(const std::string& bytes) {
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
    return packed;
  }

  const std::string bytes_;
  std::vector<std::string_view> packets_;
  uint64_t start_ = 0;
  uint64_t end_ = 0;
};

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  const std::optional<uint64_t> count =
      argc == 5 ? tracerd::ParseNumber<uint64_t>(argv[3]) : std::nullopt;
  if (!count) {
    fmt::print(stderr, "Usage: repeat_file series|hosts FILE COUNT DIRECTORY\n");
    return 2;
  }
  const bool is_series = std::string_view(argv[1]) == "series";
  const tracerd::Original original(argv[2]);
  std::filesystem::create_directories(argv[4]);
  for (uint64_t number = 0; number < *count; ++number) {
    const std::string copy = is_series ? original.Copy(number, "host")
                                       : original.Copy(0, fmt::format("host-{}", number));
    tracerd::OrThrow(tracerd::WriteFile(fmt::format("{}/{:05}.pftrace", argv[4], number), copy));
  }
}
