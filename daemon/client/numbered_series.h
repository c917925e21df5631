// The files NAME.0001.EXT, NAME.0002.EXT and so on of one recording and those before it.
//
// A name does not show who wrote a file: `mem.20261224.pftrace` may be a user's. So a hidden list
// beside the files, `.NAME.NNNN.EXT.list`, says which ones a series wrote, and only those are ever
// removed. It has a line for each, and a later line for the same number counts. A lock on the list
// keeps a second recording out of the series.

#ifndef TRACERD_DAEMON_CLIENT_NUMBERED_SERIES_H_
#define TRACERD_DAEMON_CLIENT_NUMBERED_SERIES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

struct OutputFile {
  std::string path;
  UniqueFd fd;
};

class NumberedSeries {
 public:
  // Makes a file of that name, or fails with EEXIST.
  using Create = std::function<Result<UniqueFd>(const std::string& path)>;

  // `label` goes between the stem of `path` and the number. A `keep` of zero keeps all.
  static Result<std::unique_ptr<NumberedSeries>> Open(const std::string& path,
                                                      const std::string& label, uint32_t keep);
  NumberedSeries(const std::string& path, const std::string& label, uint32_t keep);
  ~NumberedSeries();

  Result<OutputFile> CreateNext(const Create& create);
  // One of these ends each file that CreateNext made. Only a whole one pushes out whole ones.
  void OnWhole(const std::string& path);
  void OnCutShort(const std::string& path);
  void Remove(const std::string& path);

 private:
  struct Entry {
    // Tells it from a later file of the same name.
    std::string identity;
    // Tells it from what is copied over it. "open" while it is being written.
    std::string version;
    bool is_whole = false;
  };

  std::string PathOf(uint64_t number) const;
  void Close(const std::string& path, bool is_whole);
  void Prune(bool is_whole);
  void AddToList(uint64_t number);
  Status LockList();
  void ReadList();
  void RewriteList();
  void ForgetChangedFiles();
  uint64_t HighestNumberInDirectory() const;

  // With a final slash, or empty.
  const std::string directory_;
  const std::string prefix_;
  const std::string suffix_;
  const std::string list_path_;
  const uint32_t keep_;
  UniqueFd list_;
  off_t list_size_ = 0;
  // Only the open ones, if all are kept.
  std::map<uint64_t, Entry> entries_;
  std::map<std::string, uint64_t> open_files_;
  uint64_t last_number_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLIENT_NUMBERED_SERIES_H_
