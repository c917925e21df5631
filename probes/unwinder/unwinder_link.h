// The probes' end of the unwinder process.
//
// That process reads other people's ELF files, so it may crash or hang. Then it is replaced, and
// the next one is told to leave the file alone. It is also replaced now and then, which bounds its
// memory. Every call blocks, and only one thread may make them.

#ifndef TRACERD_PROBES_UNWINDER_UNWINDER_LINK_H_
#define TRACERD_PROBES_UNWINDER_UNWINDER_LINK_H_

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/mapping.h"
#include "base/unique_fd.h"
#include "probes/unwinder/progress.h"
#include "protos/unwinder.pb.h"

namespace tracerd {

// An address in a program or a library, with its names.
struct CodePlace {
  std::shared_ptr<const unwinder::Reply::Module> module;
  unwinder::Reply::Place place;
};

struct UnwoundStack {
  // From the leaf.
  std::vector<std::shared_ptr<const CodePlace>> places;
  bool is_complete = false;
  // As in a profile. Empty unless it has touched a page of a heap.
  std::string_view touched_heap;
};

class UnwinderLink {
 public:
  UnwinderLink() = default;
  UnwinderLink(const UnwinderLink&) = delete;
  UnwinderLink& operator=(const UnwinderLink&) = delete;
  ~UnwinderLink() { End(); }

  // One for each of the request's stacks. After a failure they are empty.
  std::vector<UnwoundStack> Unwind(unwinder::Request request);
  unwinder::Reply FindAllocators(unwinder::Request request);
  // A sentence for each failure since the last call.
  std::vector<std::string> TakeTroubles() { return std::exchange(troubles_, {}); }
  // The next request starts another.
  void End();

 private:
  Status Start();
  std::optional<unwinder::Reply> Ask(unwinder::Request* request);
  std::optional<unwinder::Reply> AskOnce(const unwinder::Request& request);
  bool AwaitReply() const;
  bool Learn(const unwinder::Reply& reply);
  // Returns false if no file is to blame.
  bool ShunFileInUse(const unwinder::Request& request);
  UnwinderProgress& progress() const {
    return *reinterpret_cast<UnwinderProgress*>(progress_.data());
  }

  pid_t pid_ = 0;
  uint64_t started_at_ = 0;
  bool is_large_ = false;
  UniqueFd socket_;
  Mapping progress_;
  // By the numbers that this unwinder has given them.
  std::vector<std::shared_ptr<const unwinder::Reply::Module>> modules_;
  std::vector<std::shared_ptr<const CodePlace>> places_;
  // By device and inode.
  std::map<std::pair<uint64_t, uint64_t>, unwinder::ShunnedFile> shunned_;
  std::vector<std::string> troubles_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_UNWINDER_LINK_H_
