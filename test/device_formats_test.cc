// Formats from Android devices, which the project does not ship. TRACERD_DEVICE_FORMATS names a
// directory with DEVICE/events/GROUP/NAME/format.

#include <filesystem>

#include "base/files.h"
#include "formats/event_format.h"
#include "test/or_throw.h"
#include "test/page_builder.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

std::string Devices() {
  const char* const directory = std::getenv("TRACERD_DEVICE_FORMATS");
  if (directory == nullptr) throw std::runtime_error("TRACERD_DEVICE_FORMATS is not set");
  return directory;
}

class DeviceFormatsTest : public ShellTest {
 protected:
  // Both events have an ID, a change and a total, eight bytes apart.
  QueryableTrace ReplayHeap(const std::string& device, const std::string& event) const {
    const std::string format =
        OrThrow(ReadFile(Devices() + "/" + device + "/events/" + event + "/format"));
    const uint32_t id = OrThrow(ParseEventFormat(format, 8)).id;
    PageBuilder page(1000);
    for (const auto& [change, total] :
         {std::pair<int64_t, int64_t>(8192, 5'000'008'192), {-8192, 5'000'000'000}})
      page.Add(10, CommonBytes(id, 77) + IntegerBytes(4242, 8) + IntegerBytes(change, 8) +
                       IntegerBytes(total, 8));
    Write("s/events/" + event + "/format", format);
    Write("s/events/header_page", page.HeaderFormat());
    Write("s/per_cpu/cpu0/trace_pipe_raw", page.Build());
    Sh("tracerd -c $PROJECT/config/mem.pbtxt --tracefs s");
    return Trace("trace");
  }
};

TEST_F(DeviceFormatsTest, AllParseWithAllTheirFields) {
  int count = 0;
  for (const std::string device :
       {"nexus5-3.4-arm32", "pixel2-4.4-arm64", "pixel6pro-5.10-arm64"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(Devices() + "/" + device)) {
      if (entry.path().filename() != "format") continue;
      const Result<EventFormat> format =
          ParseEventFormat(OrThrow(ReadFile(entry.path())), device.ends_with("32") ? 4 : 8);
      EXPECT_TRUE(format.ok() && format->unreadable_fields.empty()) << entry.path();
      ++count;
    }
  }
  EXPECT_EQ(count, 2947);
}

TEST_F(DeviceFormatsTest, ThePixelsDmaHeapEventReplays) {
  EXPECT_EQ(ReplayHeap("pixel6pro-5.10-arm64", "dmabuf_heap/dma_heap_stat")
                .Rows("select ts, inode, len, total_allocated from \"dmabuf_heap/dma_heap_stat\""),
            "1010 4242 8192 5000008192; 1020 4242 -8192 5000000000");
}

TEST_F(DeviceFormatsTest, AVendorsIonEventReplays) {
  EXPECT_EQ(ReplayHeap("vendor-samples", "ion/ion_stat")
                .Rows("select ts, buffer_id, len, total_allocated from \"ion/ion_stat\""),
            "1010 4242 8192 5000008192; 1020 4242 -8192 5000000000");
}

}  // namespace
}  // namespace tracerd
