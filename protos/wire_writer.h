#ifndef TRACERD_PROTOS_WIRE_WRITER_H_
#define TRACERD_PROTOS_WIRE_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "protos/varint.h"

namespace tracerd {

// Builds a serialized message field by field. It serves every packet but the
// event bundles, which the transcoder writes in place.
class WireWriter {
 public:
  // Signed types are sign-extended, as protobuf's int32 and int64 want.
  template <typename T>
  void Integer(uint32_t field, T value) {
    Varint(field, static_cast<uint64_t>(value));
  }
  void Double(uint32_t field, double value);
  void Bytes(uint32_t field, std::string_view bytes);

  // What `fill` writes to this writer becomes a nested message.
  template <typename Fill>
  void Message(uint32_t field, const Fill& fill) {
    AppendVarint(MakeTag(field, WireType::kBytes));
    const size_t start = bytes_.size();
    fill();
    InsertLength(start);
  }

  // Appends fields that are already serialized.
  void Append(std::string_view fields) { bytes_ += fields; }

  const std::string& bytes() const { return bytes_; }
  bool empty() const { return bytes_.empty(); }
  void Clear() { bytes_.clear(); }

 private:
  void Varint(uint32_t field, uint64_t value);
  void AppendVarint(uint64_t value);
  void InsertLength(size_t start);

  std::string bytes_;
};

}  // namespace tracerd

#endif  // TRACERD_PROTOS_WIRE_WRITER_H_
