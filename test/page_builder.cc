#include "test/page_builder.h"

#include <fmt/format.h>

namespace tracerd {

std::string IntegerBytes(uint64_t value, size_t size) {
  return {reinterpret_cast<const char*>(&value), size};
}

std::string CommonBytes(uint16_t event_id, int32_t tid) {
  return IntegerBytes(event_id, 4) + IntegerBytes(tid, 4);
}

PageBuilder& PageBuilder::AddWord(uint32_t word) {
  records_ += IntegerBytes(word, 4);
  return *this;
}

PageBuilder& PageBuilder::AddHeader(uint32_t type, uint32_t delta) {
  return AddWord(delta << 5 | type);
}

PageBuilder& PageBuilder::Add(uint64_t delta, std::string record) {
  constexpr uint32_t kTimeExtend = 30;
  constexpr size_t kLongestShortRecord = 112;
  if (delta >> 27 != 0) {
    AddHeader(kTimeExtend, delta & ((1 << 27) - 1)).AddWord(delta >> 27);
    delta = 0;
  }
  record.resize((record.size() + 3) / 4 * 4);
  if (record.size() <= kLongestShortRecord) {
    AddHeader(record.size() / 4, delta);
  } else {
    AddHeader(0, delta).AddWord(record.size() + 4);
  }
  records_ += record;
  return *this;
}

PageBuilder& PageBuilder::FollowLoss(uint64_t events) {
  lost_ = events;
  return *this;
}

bool PageBuilder::Fits(size_t record_size) const {
  return records_.size() + record_size + 48 <= page_size_;
}

std::string PageBuilder::Build() const {
  // The kernel's flags are an int, so they spread into the upper half of a long.
  const uint64_t flags = lost_ == 0 ? 0 : 0xffffffffc0000000;
  std::string page = IntegerBytes(timestamp_, 8) +
                     IntegerBytes(records_.size() | flags, long_size_) + records_ +
                     IntegerBytes(lost_, long_size_);
  page.resize(page_size_);
  return page;
}

std::string PageBuilder::HeaderFormat() const {
  return fmt::format(
      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\tfield: local_t "
      "commit;\toffset:8;\tsize:{};\tsigned:1;\n"
      "\tfield: char data;\toffset:{};\tsize:{};\tsigned:1;\n",
      long_size_, 8 + long_size_, page_size_ - 8 - long_size_);
}

std::string FormatText(const std::string& name, uint32_t id, const std::vector<TestField>& fields,
                       const std::string& print) {
  std::vector<TestField> all = {{"unsigned short common_type", 0, 2},
                                {"unsigned char common_flags", 2, 1},
                                {"unsigned char common_preempt_count", 3, 1},
                                {"int common_pid", 4, 4, true}};
  all.insert(all.end(), fields.begin(), fields.end());
  std::string text = fmt::format("name: {}\nID: {}\nformat:\n", name, id);
  for (const TestField& field : all)
    text += fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:{:d};\n", field.declaration,
                        field.offset, field.size, field.is_signed);
  return text + "\nprint fmt: " + print + "\n";
}

}  // namespace tracerd
