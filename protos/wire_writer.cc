#include "protos/wire_writer.h"

namespace tracerd {

void WireWriter::Double(uint32_t field, double value) {
  AppendVarint(MakeTag(field, WireType::kFixed64));
  bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void WireWriter::Bytes(uint32_t field, std::string_view bytes) {
  AppendVarint(MakeTag(field, WireType::kBytes));
  AppendVarint(bytes.size());
  bytes_ += bytes;
}

void WireWriter::Varint(uint32_t field, uint64_t value) {
  AppendVarint(MakeTag(field, WireType::kVarint));
  AppendVarint(value);
}

void WireWriter::AppendVarint(uint64_t value) {
  char encoded[kMaxVarintSize];
  bytes_.append(encoded, PutVarint(encoded, value));
}

void WireWriter::InsertLength(size_t start) {
  char encoded[kMaxVarintSize];
  bytes_.insert(start, encoded, PutVarint(encoded, bytes_.size() - start) - encoded);
}

}  // namespace tracerd
