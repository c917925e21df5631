// Gives a rule's patterns their values, from one event at a time.

#ifndef TRACERD_ANALYSIS_IMPORTERS_PATTERN_READER_H_
#define TRACERD_ANALYSIS_IMPORTERS_PATTERN_READER_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "analysis/importers/import_context.h"
#include "analysis/rules/pattern.h"

namespace tracerd {

class PatternReader {
 public:
  explicit PatternReader(ImportContext* context) : context_(context) {}

  // `places` tells where the event's layout has each field of the vocabulary. All three must last
  // until the next call.
  void Select(const Event& event, const DecodedEvent& decoded, std::span<const uint16_t> places) {
    event_ = &event;
    decoded_ = &decoded;
    places_ = places;
  }

  // It lasts until the next call. A field that the trace lacks is zero, or empty.
  std::string_view Text(const Pattern& pattern);
  // Empty if it is no number, or is a field that the trace lacks.
  std::optional<int64_t> Number(const Pattern& pattern);
  // A number if it is one field of that type, or digits that the rule gives. Empty if there is no
  // text, or if it is a field that the trace lacks.
  std::optional<ArgValue> Value(const Pattern& pattern);
  // Appends bytes that are the same only when the text would be, and are far quicker to make.
  void AppendIdentity(const Pattern& pattern, std::string* out);

 private:
  struct Reading {
    bool exists = true;
    bool is_text = false;
    bool is_signed = false;
    int64_t number = 0;
    std::string_view text;
  };

  Reading Read(size_t field);
  Reading ReadCommon(size_t field) const;
  int64_t OrdinalOf(size_t field);
  void Append(const Pattern& pattern);
  void AppendField(const Pattern::Part& part);
  void AppendPlain(const Reading& value);
  // False if the list has nothing for that value.
  bool AppendListed(const WordList& list, const Reading& value);

  ImportContext* const context_;
  const Event* event_ = nullptr;
  const DecodedEvent* decoded_ = nullptr;
  std::span<const uint16_t> places_;
  std::string text_;
  std::string symbol_;
  // By field and value.
  std::map<size_t, std::unordered_map<std::string, int64_t>> ordinals_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_PATTERN_READER_H_
