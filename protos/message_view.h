// Looks up the fields of a serialized message, for code that is not hot.

#ifndef TRACERD_PROTOS_MESSAGE_VIEW_H_
#define TRACERD_PROTOS_MESSAGE_VIEW_H_

#include <optional>
#include <string_view>

#include "protos/wire_reader.h"

namespace tracerd {

class MessageView {
 public:
  explicit MessageView(std::string_view bytes) : bytes_(bytes) {}

  template <typename Visit>
  void ForEach(Visit visit) const {
    WireField field;
    for (WireReader reader(bytes_); reader.Next(&field);) visit(field);
  }

  template <typename Visit>
  void ForEachMessage(uint32_t number, Visit visit) const {
    ForEach([&](const WireField& field) {
      if (field.number == number && field.type == WireType::kBytes) visit(MessageView(field.bytes));
    });
  }

  // The last one counts. A field that is absent has the number zero.
  WireField Find(uint32_t number) const {
    WireField found;
    ForEach([&](const WireField& field) {
      if (field.number == number) found = field;
    });
    return found;
  }

  bool Has(uint32_t number) const { return Find(number).number != 0; }
  int64_t Integer(uint32_t number) const { return static_cast<int64_t>(Find(number).value); }
  std::string_view Text(uint32_t number) const { return Find(number).bytes; }
  MessageView Message(uint32_t number) const { return MessageView(Text(number)); }
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

}  // namespace tracerd

#endif  // TRACERD_PROTOS_MESSAGE_VIEW_H_
