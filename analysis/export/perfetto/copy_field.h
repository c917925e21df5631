#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_COPY_FIELD_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_COPY_FIELD_H_

#include <vector>

#include "protos/wire_reader.h"
#include "protos/wire_writer.h"

namespace tracerd {

// Writes a field as it was read.
inline void CopyField(const WireField& field, WireWriter* out) {
  if (field.type == WireType::kBytes) return out->Bytes(field.number, field.bytes);
  if (field.type == WireType::kVarint) return out->Integer(field.number, field.value);
  char tag[kMaxVarintSize];
  out->Append({tag, PutVarint(tag, MakeTag(field.number, field.type))});
  const size_t size = field.type == WireType::kFixed64 ? sizeof(uint64_t) : sizeof(uint32_t);
  out->Append({reinterpret_cast<const char*>(&field.value), size});
}

// The numbers of a packed field.
inline std::vector<uint64_t> Unpack(std::string_view packed) {
  std::vector<uint64_t> values;
  const char* const end = packed.data() + packed.size();
  uint64_t value = 0;
  for (const char* next = packed.data();
       next != end && (next = GetVarint(next, end, &value)) != nullptr;)
    values.push_back(value);
  return values;
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_COPY_FIELD_H_
