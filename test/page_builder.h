// Sub-buffers of a kernel ring, and dumps of them, built record by record.

#ifndef TRACERD_TEST_PAGE_BUILDER_H_
#define TRACERD_TEST_PAGE_BUILDER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

class PageBuilder {
 public:
  explicit PageBuilder(uint64_t timestamp, uint32_t long_size = 8, uint32_t page_size = 4096)
      : timestamp_(timestamp), long_size_(long_size), page_size_(page_size) {}

  // Pads the record to four bytes, and extends the time if `delta` needs that.
  PageBuilder& Add(uint64_t delta, std::string record);
  // A record's header, for what Add would never write.
  PageBuilder& AddHeader(uint32_t type, uint32_t delta);
  PageBuilder& AddWord(uint32_t word);
  PageBuilder& FollowLoss(uint64_t events);

  bool Fits(size_t record_size) const;
  std::string Build() const;
  std::string HeaderFormat() const;

 private:
  uint64_t timestamp_;
  uint32_t long_size_;
  uint32_t page_size_;
  std::string records_;
  uint64_t lost_ = 0;
};

// Little-endian.
std::string IntegerBytes(uint64_t value, size_t size);

// The eight bytes that every record starts with.
std::string CommonBytes(uint16_t event_id, int32_t tid);

struct TestField {
  std::string declaration;
  uint32_t offset;
  uint32_t size;
  bool is_signed = false;
};

std::string FormatText(const std::string& name, uint32_t id, const std::vector<TestField>& fields,
                       const std::string& print = "\"\"");

}  // namespace tracerd

#endif  // TRACERD_TEST_PAGE_BUILDER_H_
