#include "probes/ftrace/ring/ring_reader.h"

#include <sys/ioctl.h>
#include <sys/uio.h>

#include <algorithm>
#include <vector>

#include "base/mapping.h"

namespace tracerd {
namespace {

class CopyingReader : public RingReader {
 public:
  CopyingReader(UniqueFd file, const PageLayout& layout, std::span<char> buffer)
      : RingReader(std::move(file), layout), buffer_(buffer.data()) {
    // The kernel gives one page for each part.
    for (size_t end = layout.page_size; end <= buffer.size(); end += layout.page_size)
      parts_.push_back({&buffer[end - layout.page_size], layout.page_size});
  }

  std::span<const RingPage> Next() override {
    ssize_t size = 0;
    do {
      size = readv(file_.get(), parts_.data(), static_cast<int>(parts_.size()));
    } while (size < 0 && errno == EINTR);
    has_ring_ = size >= 0 || errno != ENODEV;
    const std::string_view bytes(buffer_, std::max<ssize_t>(size, 0));
    pages_.clear();
    for (size_t start = 0; start < bytes.size(); start += layout_.page_size)
      pages_.push_back(ParseRingPage(bytes.substr(start, layout_.page_size), layout_));
    return pages_;
  }

 private:
  const char* const buffer_;
  std::vector<iovec> parts_;
  std::vector<RingPage> pages_;
};

class MappedReader : public RingReader {
 public:
  MappedReader(UniqueFd file, const PageLayout& layout) : RingReader(std::move(file), layout) {}

  Status Map() {
    has_ring_ = false;
    size_t size = 0;
    {
      ASSIGN_OR_RETURN(const Mapping first,
                       Mapping::Create(getpagesize(), PROT_READ, MAP_SHARED, fd(), "the ring"));
      const auto meta = LoadUnaligned<MetaPage>(first.data());
      size = meta.meta_page_size + size_t{meta.sub_buffers} * meta.sub_buffer_size;
    }
    ASSIGN_OR_RETURN(mapping_, Mapping::Create(size, PROT_READ, MAP_SHARED, fd(), "the ring"));
    const auto meta = LoadUnaligned<MetaPage>(mapping_.data());
    page_id_ = meta.reader_id;
    consumed_ = meta.reader_end;
    has_ring_ = true;
    return {};
  }

  std::span<const RingPage> Next() override {
    constexpr unsigned kGetReader = _IO('R', 0x20);
    if (!has_ring_ && !Map().ok()) return {};
    if (ioctl(fd(), kGetReader) != 0) return {};
    const auto meta = LoadUnaligned<MetaPage>(mapping_.data());
    if (meta.reader_id != page_id_ || meta.reader_end < consumed_) consumed_ = 0;
    page_id_ = meta.reader_id;
    if (meta.reader_end == consumed_) return {};

    const char* start =
        mapping_.data() + meta.meta_page_size + size_t{page_id_} * meta.sub_buffer_size;
    page_ = ParseRingPage({start, meta.sub_buffer_size}, layout_);
    page_.records = page_.records.substr(0, meta.reader_end);
    if (consumed_ != 0) {
      // The writer has added to a page that was delivered before.
      const std::string_view seen = page_.records.substr(0, consumed_);
      WalkRecords(seen, &page_.timestamp, [](uint64_t, std::string_view) {});
      page_.records.remove_prefix(seen.size());
      page_.follows_loss = false;
      page_.lost_events.reset();
    }
    consumed_ = meta.reader_end;
    return {&page_, 1};
  }

 private:
  // The start of the kernel's struct trace_buffer_meta.
  struct MetaPage {
    uint32_t meta_page_size;
    uint32_t meta_size;
    uint32_t sub_buffer_size;
    uint32_t sub_buffers;
    uint64_t lost_events;
    uint32_t reader_id;
    uint32_t reader_end;
  };

  Mapping mapping_;
  RingPage page_;
  uint32_t page_id_ = 0;
  uint32_t consumed_ = 0;
};

}  // namespace

std::unique_ptr<RingReader> MakeCopyingReader(UniqueFd file, const PageLayout& layout,
                                              std::span<char> buffer) {
  return std::make_unique<CopyingReader>(std::move(file), layout, buffer);
}

Result<std::unique_ptr<RingReader>> MakeMappedReader(UniqueFd file, const PageLayout& layout) {
  // The ioctl has no compat entry, so it would fail on every call.
  if (layout.long_size != sizeof(long))
    return Error("the mmap reader needs a tracerd of the kernel's word size: use --reader read");
  auto reader = std::make_unique<MappedReader>(std::move(file), layout);
  // EINVAL means a CPU that has not been online yet.
  if (const Status mapped = reader->Map(); !mapped.ok() && mapped.error_number() != EINVAL) {
    return Error("{}. The mmap reader needs Linux 6.10 or later: use --reader read",
                 mapped.message());
  }
  return std::unique_ptr<RingReader>(std::move(reader));
}

}  // namespace tracerd
