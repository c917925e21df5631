// The sizes of all processes, as the kernel prints them when memory has run out. Before a panic
// they are the last word: the latest poll can be from before the culprit began.

#include <algorithm>

#include "analysis/importers/importers.h"
#include "base/strings.h"
#include "protos/wire_writer.h"

namespace tracerd {
namespace {

namespace polled = fields::ProcessStats::Process;

// All are in pages.
constexpr std::pair<std::string_view, uint32_t> kSizes[] = {{"rss", polled::kVmRssKb},
                                                            {"rss_anon", polled::kRssAnonKb},
                                                            {"rss_file", polled::kRssFileKb},
                                                            {"rss_shmem", polled::kRssShmemKb},
                                                            {"swapents", polled::kVmSwapKb}};

class OomDumpImporter : public Importer {
 public:
  explicit OomDumpImporter(ImportContext* context) : context_(context) {
    context->On("console", {"msg"}, [this](const Event& event, Field line) {
      if (line.text().starts_with('[') && context_->trace.FindMetadataNumber("boot_end_kind"))
        ImportLine(event.ts, Split(line.text(), "[] \n"));
    });
  }

 private:
  // The heading is "[  pid  ]   uid  tgid total_vm ... name". Only a name has spaces in it.
  void ImportLine(int64_t ts, const std::vector<std::string_view>& words) {
    if (!words.empty() && words.front() == "pid" && words.back() == "name")
      return columns_.assign(words.begin(), words.end());
    const auto find = [&](std::string_view column) -> std::optional<uint32_t> {
      const size_t index = std::ranges::find(columns_, column) - columns_.begin();
      if (index == columns_.size() || words.size() < columns_.size()) return std::nullopt;
      return ParseNumber<uint32_t>(words[index]);
    };
    const std::optional<uint32_t> pid = find("tgid");
    const std::optional<int64_t> page_size = context_->trace.FindMetadataNumber("system_page_size");
    if (!pid || !find("rss") || !page_size) return;
    WireWriter poll;
    poll.Message(fields::ProcessStats::kProcesses, [&] {
      poll.Integer(polled::kPid, *pid);
      for (const auto& [column, field] : kSizes) {
        if (const auto pages = find(column))
          poll.Integer(field, *pages * (static_cast<uint64_t>(*page_size) >> 10));
      }
    });
    context_->ImportPacket(fields::TracePacket::kProcessStats, ts, poll.bytes());
  }

  ImportContext* const context_;
  std::vector<std::string> columns_;
};

}  // namespace

std::unique_ptr<Importer> MakeOomDumpImporter(ImportContext* context) {
  return std::make_unique<OomDumpImporter>(context);
}

}  // namespace tracerd
