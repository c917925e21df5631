// One field, as read from an event's text.

#ifndef TRACERD_ANALYSIS_READER_TEXT_TEXT_FIELD_H_
#define TRACERD_ANALYSIS_READER_TEXT_TEXT_FIELD_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

struct TextField {
  enum Kind : uint8_t { kInteger, kString, kSymbol, kDevice, kArray, kKindCount };

  std::string_view name;
  Kind kind = kInteger;
  // An integer, or a device as makedev encodes it.
  uint64_t number = 0;
  // A string, or a function's name.
  std::string_view text;
  std::vector<uint64_t> elements;
};

// Each of these that takes a pointer removes what it has read.

// Decimal and maybe negative, or hexadecimal after 0x.
std::optional<uint64_t> TakeInteger(std::string_view* text);
// With or without 0x.
std::optional<uint64_t> TakeHex(std::string_view* text);
// "8,1" or "8:1".
std::optional<uint64_t> TakeDevice(std::string_view* text);

// The bits of a task's state differ between kernels, and text does not say which kernel it is from.
// So all text gets those of Linux 4.4, which Perfetto too assumes of a trace that names no kernel.
// It takes letters, or the number that `trace-cmd report -R` prints.
std::optional<uint64_t> TakeTaskState(std::string_view* text);
// The `print fmt` of a sched_switch with such a state.
std::string SwitchPrintFormat();

// From "vfs_read+0x1c/0x90 [module]". An address that was not named is an integer.
TextField SymbolField(std::string_view name, std::string_view text);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_TEXT_FIELD_H_
