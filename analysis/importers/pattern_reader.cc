#include "analysis/importers/pattern_reader.h"

#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <bit>

#include "base/strings.h"

namespace tracerd {

using Style = Pattern::Style;

PatternReader::Reading PatternReader::ReadCommon(size_t field) const {
  if (field == kCommonCpu) return {.number = event_->cpu};
  if (field == kCommonPid) return {.number = context_->trace.threads[event_->utid].tid};
  if (field == kCommonUtid) return {.number = event_->utid};
  return {.is_text = true, .text = event_->layout->format.name};
}

// As the event's own table shows it, so that a rule says what a query would.
PatternReader::Reading PatternReader::Read(size_t field) {
  if (field < kCommonFieldCount) return ReadCommon(field);
  const uint16_t place = places_[field];
  if (place == EventLayout::kNoField) return {.exists = false, .is_text = true};
  const FieldFormat& format = event_->layout->format.fields[place];
  const FieldValue& value = decoded_->fields[place];
  if (value.kind == FieldValue::Kind::kMissing)
    return {.exists = false, .is_text = format.kind != FieldKind::kInteger};
  if (value.kind == FieldValue::Kind::kBytes) return {.is_text = true, .text = value.bytes};
  if (value.kind == FieldValue::Kind::kSymbolIndex ||
      format.meaning == FieldMeaning::kCodeAddress) {
    symbol_ = context_->SymbolName(*event_, Field(&value));
    return {.is_text = true, .text = symbol_};
  }
  const uint64_t number = format.meaning == FieldMeaning::kDevice
                              ? makedev(value.integer >> 20, value.integer & 0xfffff)
                              : value.integer;
  return {.is_signed = format.is_signed, .number = static_cast<int64_t>(number)};
}

int64_t PatternReader::OrdinalOf(size_t field) {
  const Reading value = Read(field);
  std::unordered_map<std::string, int64_t>& seen = ordinals_[field];
  const std::string key = value.is_text ? std::string(value.text) : std::to_string(value.number);
  return seen.try_emplace(key, std::ssize(seen) + 1).first->second;
}

void PatternReader::AppendPlain(const Reading& value) {
  if (value.is_text) {
    text_ += value.text;
  } else {
    const fmt::format_int digits(value.number);
    text_.append(digits.data(), digits.size());
  }
}

bool PatternReader::AppendListed(const WordList& list, const Reading& value) {
  const std::string text(value.text);
  bool has_match = false;
  for (const WordList::Entry& entry : list.entries) {
    if (list.is_flags) {
      if ((value.number & entry.number.value_or(0)) == 0) continue;
      if (std::exchange(has_match, true)) text_ += '|';
      Append(entry.words);
    } else if (value.is_text ? MatchesGlob(entry.glob, text) : entry.number == value.number) {
      Append(entry.words);
      return true;
    }
  }
  if (has_match || !list.otherwise) return has_match;
  Append(*list.otherwise);
  return true;
}

void PatternReader::AppendField(const Pattern::Part& part) {
  const Reading value = Read(part.field);
  const auto bits = static_cast<uint64_t>(value.number);
  if (part.style == Style::kList && AppendListed(*part.list, value)) return;
  if (part.style == Style::kOrdinal) return AppendPlain({.number = OrdinalOf(part.field)});
  if (value.is_text) {
    const size_t start = part.style == Style::kFrom ? value.text.find(part.text) : 0;
    text_ += value.text.substr(start == std::string_view::npos ? 0 : start);
  } else if (part.style == Style::kNumber) {
    const bool is_hex = part.text.ends_with("x}");
    text_ += is_hex ? fmt::format(fmt::runtime(part.text), bits)
                    : fmt::format(fmt::runtime(part.text), value.number);
  } else if (part.style == Style::kDevice) {
    text_ += fmt::format("{}:{}", major(bits), minor(bits));
  } else if (part.style == Style::kBitCount) {
    AppendPlain({.number = std::popcount(bits)});
  } else {
    AppendPlain(value);
  }
}

void PatternReader::Append(const Pattern& pattern) {
  for (const Pattern::Part& part : pattern.parts) {
    if (part.style == Style::kLiteral) {
      text_ += part.text;
    } else {
      AppendField(part);
    }
  }
}

std::string_view PatternReader::Text(const Pattern& pattern) {
  text_.clear();
  Append(pattern);
  return text_;
}

std::optional<int64_t> PatternReader::Number(const Pattern& pattern) {
  if (!pattern.is_one_field()) return ParseRuleNumber(Text(pattern));
  const Reading value = Read(pattern.parts[0].field);
  if (!value.exists) return std::nullopt;
  return value.is_text ? ParseRuleNumber(value.text) : value.number;
}

std::optional<ArgValue> PatternReader::Value(const Pattern& pattern) {
  if (pattern.parts.size() == 1 && pattern.parts[0].style == Style::kLiteral) {
    if (const std::optional<int64_t> number = Number(pattern)) return ArgValue::Int(*number);
  } else if (pattern.parts.size() == 1) {
    const Pattern::Part& part = pattern.parts[0];
    if (part.style == Style::kOrdinal) return ArgValue::Int(OrdinalOf(part.field));
    const Reading value = Read(part.field);
    if (!value.exists) return std::nullopt;
    if (part.style == Style::kPlain && !value.is_text)
      return value.is_signed ? ArgValue::Int(value.number) : ArgValue::Uint(value.number);
  }
  const std::string_view text = Text(pattern);
  if (text.empty() && !pattern.is_one_field()) return std::nullopt;
  return ArgValue::String(context_->trace.strings.Intern(text));
}

void PatternReader::AppendIdentity(const Pattern& pattern, std::string* out) {
  for (const size_t field : pattern.fields) {
    const Reading value = Read(field);
    // For text, a negative size.
    const int64_t head = value.is_text ? ~std::ssize(value.text) : value.number;
    out->append(reinterpret_cast<const char*>(&head), sizeof(head));
    if (value.is_text) out->append(value.text);
  }
}

}  // namespace tracerd
