// The two ways to take pages from one CPU's trace_pipe_raw.

#ifndef TRACERD_PROBES_FTRACE_RING_RING_READER_H_
#define TRACERD_PROBES_FTRACE_RING_RING_READER_H_

#include <memory>
#include <span>

#include "base/status.h"
#include "base/unique_fd.h"
#include "formats/ring_page.h"

namespace tracerd {

class RingReader {
 public:
  virtual ~RingReader() = default;

  // Some pages, or none if there is nothing now. They last until the next call of any reader.
  virtual std::span<const RingPage> Next() = 0;
  // False while the CPU has no ring, which it gets when it first comes online.
  bool has_ring() const { return has_ring_; }
  int fd() const { return file_.get(); }

 protected:
  RingReader(UniqueFd file, const PageLayout& layout) : file_(std::move(file)), layout_(layout) {}

  UniqueFd file_;
  const PageLayout layout_;
  bool has_ring_ = true;
};

// Reads as many pages at once as fit in `buffer`, which all CPUs may share. It also reads a
// dump's regular files.
std::unique_ptr<RingReader> MakeCopyingReader(UniqueFd file, const PageLayout& layout,
                                              std::span<char> buffer);

// Decodes in the kernel's own memory.
Result<std::unique_ptr<RingReader>> MakeMappedReader(UniqueFd file, const PageLayout& layout);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_RING_RING_READER_H_
