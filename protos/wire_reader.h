#ifndef TRACERD_PROTOS_WIRE_READER_H_
#define TRACERD_PROTOS_WIRE_READER_H_

#include <cstdint>
#include <string_view>

#include "protos/varint.h"

namespace tracerd {

struct WireField {
  uint32_t number = 0;
  WireType type = WireType::kVarint;
  // Zero for kBytes.
  uint64_t value = 0;
  // Empty unless kBytes.
  std::string_view bytes;
};

// Steps over the fields of one serialized message, which it does not own.
class WireReader {
 public:
  explicit WireReader(std::string_view message)
      : next_(message.data()), end_(message.data() + message.size()) {}

  // False at the end of the message, and at a field that is cut off or malformed.
  [[gnu::always_inline]] bool Next(WireField* field) {
    uint64_t tag = 0;
    const char* in = GetVarint(next_, end_, &tag);
    if (in == nullptr || tag < 8 || tag > UINT32_MAX) return false;
    field->number = static_cast<uint32_t>(tag >> 3);
    field->type = static_cast<WireType>(tag & 7);
    field->bytes = {};
    in = ReadValue(in, field);
    if (in == nullptr) return false;
    next_ = in;
    return true;
  }

  // What has not been read. After Next() has returned false, anything here is damage.
  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }

 private:
  [[gnu::always_inline]] const char* ReadValue(const char* in, WireField* field) const {
    switch (field->type) {
      case WireType::kVarint:
        return GetVarint(in, end_, &field->value);
      case WireType::kBytes: {
        uint64_t size = 0;
        in = GetVarint(in, end_, &size);
        if (in == nullptr || size > static_cast<uint64_t>(end_ - in)) return nullptr;
        field->value = 0;
        field->bytes = {in, static_cast<size_t>(size)};
        return in + size;
      }
      case WireType::kFixed64:
        if (end_ - in < 8) return nullptr;
        field->value = LoadUnaligned<uint64_t>(in);
        return in + 8;
      case WireType::kFixed32:
        if (end_ - in < 4) return nullptr;
        field->value = LoadUnaligned<uint32_t>(in);
        return in + 4;
    }
    return nullptr;
  }

  const char* next_;
  const char* end_;
};

}  // namespace tracerd

#endif  // TRACERD_PROTOS_WIRE_READER_H_
