// One % conversion, by the rules of the kernel's vsnprintf.

#ifndef TRACERD_ANALYSIS_PRINT_CONVERSION_H_
#define TRACERD_ANALYSIS_PRINT_CONVERSION_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace tracerd {

struct Conversion {
  static constexpr int kAbsent = -1;
  static constexpr int kFromArgument = -2;
  static constexpr int kMaxWidth = 1 << 15;

  // `rest` starts after the %.
  static Conversion Take(std::string_view* rest, uint32_t long_size);

  // For a `*`, from its argument.
  void SetWidth(uint64_t argument);
  void SetPrecision(uint64_t argument);

  void AppendInteger(uint64_t value, std::string* out) const;
  void AppendText(std::string_view text, std::string* out) const;

  char letter = 'd';
  // What follows %p.
  std::string extension;
  uint32_t size = 4;
  int width = kAbsent;
  int precision = kAbsent;
  bool aligns_left = false;
  bool pads_with_zeros = false;
  bool has_prefix = false;
  // '+', ' ' or none.
  char positive_sign = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_CONVERSION_H_
