// Finds and opens the files that processes have mapped, and keeps them open.

#ifndef TRACERD_PROBES_UNWINDER_MAPPED_FILES_H_
#define TRACERD_PROBES_UNWINDER_MAPPED_FILES_H_

#include <sys/stat.h>

#include <map>
#include <string>
#include <unordered_map>

#include "elf/code_file.h"
#include "probes/unwinder/progress.h"
#include "protos/unwinder.pb.h"

namespace tracerd {

// Invalid unless it is a regular file. To open a device or a FIFO could have effects, or block.
UniqueFd OpenRegularFile(const std::string& path, int flags = 0);

class MappedFiles {
 public:
  explicit MappedFiles(UnwinderProgress* progress);

  // The calls below are about this request, which must last until the next.
  void Begin(const unwinder::Request& request);

  // Null if nothing was mapped there at that time.
  const unwinder::Region* RegionAt(uint64_t address, uint64_t time) const;
  // Null if it has none that can be read. Whatever fails from now on is blamed on that file.
  CodeFile* FileOf(const unwinder::Region& region);
  // The same for its debug information. False if that is to be left alone.
  bool BeginToReadLines(const unwinder::Region& region);
  // Of a file that FileOf has returned for this request.
  const unwinder::Region* RegionOf(const CodeFile* file) const;

  CodeFiles& code() { return code_; }

 private:
  struct Opened {
    CodeFile* file = nullptr;
    timespec modified{};
  };

  const unwinder::ShunnedFile* FindShunned(const unwinder::Region& region) const;
  CodeFile* Open(const unwinder::Region& region);

  UnwinderProgress* const progress_;
  CodeFiles code_;
  CodeFile* vdso_ = nullptr;
  // By device and inode.
  std::map<std::pair<uint64_t, uint64_t>, Opened> opened_;
  const unwinder::Request* request_ = nullptr;
  std::unordered_map<const unwinder::Region*, CodeFile*> files_of_request_;
  std::unordered_map<const CodeFile*, const unwinder::Region*> regions_of_request_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_MAPPED_FILES_H_
