// Finds and opens the files that processes have mapped, and keeps them open while they are in use.
//
// An open file keeps its file system from being unmounted, and its space from being freed. So each
// has a *holder*: a mapping of it, through the same mount, in a process that has been asked about.
// While that lasts, keeping the file open harms nobody.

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

  // Closes the files that have had neither a holder nor a use since the call before. So the last
  // stacks of a process still find its files. Only between requests.
  void CloseUnused();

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
  // A path that leads to the region's file now. Empty if there is none.
  std::string PathOf(const unwinder::Region& region) const;

  CodeFiles& code() { return code_; }

 private:
  struct Holder {
    bool Lasts() const;

    // In /proc/PID/map_files, and where that led at first.
    std::string link;
    std::string target;
  };

  struct Opened {
    // Null if it has no code.
    CodeFile* file = nullptr;
    timespec modified{};
    uint64_t mount = 0;
    Holder holder;
    bool is_in_use = true;
  };

  const unwinder::ShunnedFile* FindShunned(const unwinder::Region& region) const;
  CodeFile* Open(const unwinder::Region& region);
  Holder HolderOf(const unwinder::Region& region) const;
  void NoteUse(const unwinder::Region& region, Opened* opened) const;

  UnwinderProgress* const progress_;
  CodeFiles code_;
  CodeFile* vdso_ = nullptr;
  // By device and inode.
  std::map<std::pair<uint64_t, uint64_t>, Opened> opened_;
  // Those that a newer file with their inode has replaced. They are closed between requests.
  std::vector<CodeFile*> outdated_;
  const unwinder::Request* request_ = nullptr;
  std::unordered_map<const unwinder::Region*, CodeFile*> files_of_request_;
  std::unordered_map<const CodeFile*, const unwinder::Region*> regions_of_request_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_UNWINDER_MAPPED_FILES_H_
