#include "probes/ftrace/ring_reader.h"

#include <sys/ioctl.h>

#include <algorithm>

#include "base/mapping.h"

namespace tracerd {
namespace {

class CopyingReader : public RingReader {
 public:
  CopyingReader(UniqueFd file, const PageLayout& layout, std::span<char> page)
      : RingReader(std::move(file), layout), page_(page) {}

  std::optional<RingPage> Next() override {
    ssize_t size = 0;
    do {
      size = read(file_.get(), page_.data(), layout_.page_size);
    } while (size < 0 && errno == EINTR);
    has_ring_ = size >= 0 || errno != ENODEV;
    if (size <= 0) return std::nullopt;
    return ParseRingPage({page_.data(), static_cast<size_t>(size)}, layout_);
  }

 private:
  const std::span<char> page_;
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

  std::optional<RingPage> Next() override {
    constexpr unsigned kGetReader = _IO('R', 0x20);
    if (!has_ring_ && !Map().ok()) return std::nullopt;
    if (ioctl(fd(), kGetReader) != 0) return std::nullopt;
    const auto meta = LoadUnaligned<MetaPage>(mapping_.data());
    if (meta.reader_id != page_id_ || meta.reader_end < consumed_) consumed_ = 0;
    page_id_ = meta.reader_id;
    if (meta.reader_end == consumed_) return std::nullopt;

    const char* start =
        mapping_.data() + meta.meta_page_size + size_t{page_id_} * meta.sub_buffer_size;
    RingPage page = ParseRingPage({start, meta.sub_buffer_size}, layout_);
    page.records = page.records.substr(0, meta.reader_end);
    if (consumed_ != 0) {
      // The writer has added to a page that was delivered before.
      const std::string_view seen = page.records.substr(0, consumed_);
      WalkRecords(seen, &page.timestamp, [](uint64_t, std::string_view) {});
      page.records.remove_prefix(seen.size());
      page.follows_loss = false;
      page.lost_events.reset();
    }
    consumed_ = meta.reader_end;
    return page;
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
  uint32_t page_id_ = 0;
  uint32_t consumed_ = 0;
};

}  // namespace

std::unique_ptr<RingReader> MakeCopyingReader(UniqueFd file, const PageLayout& layout,
                                              std::span<char> page) {
  return std::make_unique<CopyingReader>(std::move(file), layout, page);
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
