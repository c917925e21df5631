// Lets through only the call stacks that a kept sample uses.
//
// A trace defines each stack, frame, file and name once, before it is known whose samples will
// refer to it, and those of all processes share a sequence. So definitions are held back here, and
// each is written when it is first needed.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_USED_STACKS_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_USED_STACKS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "protos/message_view.h"
#include "protos/wire_writer.h"

namespace tracerd {

// It serves one sequence, until that clears its state.
class UsedStacks {
 public:
  // Whether that field of InternedData is a part of stacks.
  static bool Holds(uint32_t field);

  // The message is one of that field of InternedData.
  void Define(uint32_t field, MessageView message);
  // The definitions that an old ProfilePacket has in itself.
  void DefineFrom(MessageView profile);
  void UseCallstack(uint64_t id);

  // The fields of an InternedData with what has been used and not yet written.
  WireWriter TakeDue() { return std::exchange(due_, {}); }
  // Of the files that the used stacks run through.
  const std::set<std::string>& build_ids() const { return build_ids_; }

 private:
  // A field of InternedData, and an ID.
  using Key = std::pair<uint32_t, uint64_t>;

  void Use(Key key);
  void Write(uint32_t field, MessageView message);

  std::map<Key, std::string> held_back_;
  // A profile in several parts may use a stack before it defines it.
  std::set<Key> awaited_;
  std::set<Key> written_;
  std::set<std::string> build_ids_;
  WireWriter due_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_USED_STACKS_H_
