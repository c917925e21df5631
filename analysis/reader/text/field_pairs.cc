#include "analysis/reader/text/field_pairs.h"

#include <sys/sysmacros.h>

#include <algorithm>

#include "analysis/reader/text/lines.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// %p prints 16 digits and no 0x. They start with zeros if it hashes them, and else with `ff`.
bool IsPointer(std::string_view value) {
  return value.size() == 16 && (value.starts_with("00") || value.starts_with("ff"));
}

// A unit or a second spelling may follow it in brackets: "25 [ns]".
std::optional<uint64_t> ParseInteger(std::string_view value) {
  if (value == "true" || value == "false") return value == "true" ? 1 : 0;
  if (value.starts_with('(') && value.ends_with(')')) value = value.substr(1, value.size() - 2);
  if (value == "nil" || value == "null") return 0;
  const std::optional<uint64_t> number = IsPointer(value) ? TakeHex(&value) : TakeInteger(&value);
  return value.empty() || value.starts_with(" [") || value.starts_with(" (") ? number
                                                                             : std::nullopt;
}

std::optional<uint64_t> ParseDevice(std::string_view value) {
  TakePrefix(&value, "(");
  const std::optional<uint64_t> device = TakeDevice(&value);
  return value.empty() || value == ")" ? device : std::nullopt;
}

// Raw output shows a device as the kernel stores it, and may give an unsigned number a sign.
TextField IntegerField(std::string_view name, uint64_t number, const NumberedField* known) {
  constexpr int kMinorBits = 20;
  if (name.ends_with("dev") && number >> kMinorBits != 0 && number <= UINT32_MAX)
    return {name, TextField::kDevice, makedev(number >> kMinorBits, number % (1 << kMinorBits))};
  const bool is_narrow_unsigned =
      known != nullptr && known->type == NumberedType::kUint32 && static_cast<int64_t>(number) < 0;
  return {name, TextField::kInteger, is_narrow_unsigned ? static_cast<uint32_t>(number) : number};
}

TextField TypedField(std::string_view name, std::string_view value, const NumberedEvent& listed) {
  if (value.ends_with(',')) value.remove_suffix(1);
  const NumberedField* const known = FindListedField(listed, name);
  const bool is_text = known != nullptr ? known->type == NumberedType::kString
                                        : name.ends_with("comm") || name.ends_with("name");
  if (is_text) return {name, TextField::kString, 0, value};
  if (const std::optional<uint64_t> number = ParseInteger(value))
    return IntegerField(name, *number, known);
  if (const std::optional<uint64_t> device =
          name.ends_with("dev") ? ParseDevice(value) : std::nullopt)
    return {name, TextField::kDevice, *device};
  const bool is_symbol = (known != nullptr && known->type == NumberedType::kSymbol) ||
                         value.find("+0x") != std::string_view::npos || value.ends_with("/0x0");
  return is_symbol ? SymbolField(name, value) : TextField{name, TextField::kString, 0, value};
}

bool IsName(std::string_view word) {
  return !word.empty() && !IsDigit(word[0]) && std::ranges::all_of(word, IsNameCharacter);
}

// The NAME of a word that starts with "NAME=", or nothing.
std::string_view NameIn(std::string_view word) {
  const std::string_view name = TakeWhile(&word, IsNameCharacter);
  return word.starts_with('=') && IsName(name) ? name : std::string_view();
}

}  // namespace

const NumberedField* FindListedField(const NumberedEvent& listed, std::string_view name) {
  const auto found = std::ranges::find(listed.fields, name, &NumberedField::name);
  return found == listed.fields.end() ? nullptr : &*found;
}

void ReadPairs(std::string_view text, const NumberedEvent& listed, std::vector<TextField>* fields) {
  std::string_view name;
  std::string_view value;
  const auto end_pair = [&] {
    if (!name.empty()) fields->push_back(TypedField(name, value, listed));
  };
  for (SkipSpaces(&text); !text.empty(); SkipSpaces(&text)) {
    const std::string_view word = TakeWord(&text);
    if (const std::string_view next = NameIn(word); !next.empty()) {
      end_pair();
      name = next;
      value = word.substr(name.size() + 1);
    } else if (!name.empty()) {
      value = {value.begin(), word.end()};
    }
  }
  end_pair();
}

void ReadSpacedPairs(std::string_view text, const NumberedEvent& listed,
                     std::vector<TextField>* fields) {
  const bool is_of_file_system = text.starts_with("dev ");
  if (listed.fields.empty() && !is_of_file_system) return;
  const std::vector<std::string_view> words = Split(text, " =");
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string_view name = words[i];
    const std::string_view value = words[i + 1];
    // It may be octal, as a file's mode is.
    const bool has_leading_zero = value.size() > 1 && value[0] == '0' && IsDigit(value[1]);
    // A value can be empty, and then the next name stands in its place.
    if (has_leading_zero || !IsName(name) || FindListedField(listed, value) != nullptr) continue;
    TextField field = TypedField(name, value, listed);
    if (FindListedField(listed, name) != nullptr ||
        (is_of_file_system && field.kind != TextField::kString))
      fields->push_back(std::move(field));
  }
}

}  // namespace tracerd
