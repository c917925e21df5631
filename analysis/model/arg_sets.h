// The arguments that importers give to slices, counters and tracks.
//
// Most rows need none: their `arg_set_id` is the ID of the event that made them, and its fields
// stay in the file. A row whose arguments have other names, or come from several events, gets a set
// from here. The IDs of these sets lie above those of all events.

#ifndef TRACERD_ANALYSIS_MODEL_ARG_SETS_H_
#define TRACERD_ANALYSIS_MODEL_ARG_SETS_H_

#include <cstdint>
#include <string_view>

#include "analysis/model/ids.h"
#include "analysis/model/region.h"
#include "analysis/model/string_pool.h"

namespace tracerd {

struct ArgValue {
  enum class Type : uint8_t { kInt, kUint, kBool, kString };

  static ArgValue Int(int64_t value) { return {Type::kInt, value}; }
  static ArgValue Uint(int64_t value) { return {Type::kUint, value}; }
  static ArgValue Bool(bool value) { return {Type::kBool, value ? 1 : 0}; }
  static ArgValue String(StringId text) { return {Type::kString, static_cast<int64_t>(text)}; }

  StringId text() const { return static_cast<StringId>(number); }

  Type type = Type::kInt;
  int64_t number = 0;
};

class ArgSets {
 public:
  static constexpr uint32_t kFirstId = 1U << 30;

  struct Arg {
    ArgValue value;
    StringId key;
    // A set is a chain, since the end of a slice adds to it long after its start.
    uint32_t earlier;
  };

  // `event` is the one that the set tells more about, or kNone.
  uint32_t Add(uint32_t event) { return kFirstId + sets_.Add({event, kNone}); }
  // The set must not have that key yet.
  void Append(uint32_t set, StringId key, ArgValue value) {
    uint32_t& last = sets_[set - kFirstId].last;
    last = args_.Add({value, key, last});
  }

  bool Contains(int64_t set) const { return set >= kFirstId && set < end_id(); }
  uint32_t end_id() const { return kFirstId + sets_.size(); }
  uint32_t EventOf(uint32_t set) const { return sets_[set - kFirstId].event; }

  // From the last to the first. The arguments stay where they are until the next Append.
  template <typename Visit>
  void ForEach(uint32_t set, Visit visit) const {
    for (uint32_t id = sets_[set - kFirstId].last; id != kNone; id = args_[id].earlier)
      visit(args_[id]);
  }

  // Null if there is none.
  const ArgValue* Find(uint32_t set, std::string_view key, const StringPool& strings) const {
    const ArgValue* found = nullptr;
    ForEach(set, [&](const Arg& arg) {
      if (strings[arg.key] == key) found = &arg.value;
    });
    return found;
  }

 private:
  struct Set {
    uint32_t event;
    uint32_t last;
  };

  Rows<Set> sets_;
  Rows<Arg> args_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_ARG_SETS_H_
