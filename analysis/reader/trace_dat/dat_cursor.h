#ifndef TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_CURSOR_H_
#define TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_CURSOR_H_

#include <cstdint>
#include <string_view>

#include "formats/event_format.h"

namespace tracerd {

// Reads a part of a trace.dat from its front. Past the end, it gives zeros and empty text, and sets
// the flag that it was given.
class DatCursor {
 public:
  DatCursor(std::string_view bytes, bool* is_cut) : rest_(bytes), is_cut_(is_cut) {}

  std::string_view Bytes(uint64_t size) {
    *is_cut_ |= size > rest_.size();
    const std::string_view bytes = rest_.substr(0, *is_cut_ ? 0 : size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }
  uint64_t Integer(size_t size) {
    const std::string_view bytes = Bytes(size);
    return bytes.empty() ? 0 : LoadInteger(bytes, false);
  }
  // Its length precedes it, in so many bytes.
  std::string_view Block(size_t length_size) { return Bytes(Integer(length_size)); }
  std::string_view String() {
    const std::string_view text = Bytes(rest_.find('\0'));
    Bytes(1);
    return text;
  }

 private:
  std::string_view rest_;
  bool* is_cut_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_CURSOR_H_
