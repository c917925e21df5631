#include "probes/android/device_source.h"

#include <unistd.h>

#include <algorithm>

#include "base/android.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/strings.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/memory_notes.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// The shell may not read the list. The packet still tells a reader that this is Android.
WireWriter PackagesPacket() {
  namespace list = fields::PackagesList;
  const Result<std::string> text = ReadFile("/data/system/packages.list");
  WireWriter out;
  out.Integer(fields::TracePacket::kTimestamp, BootNanos());
  out.Message(fields::TracePacket::kPackagesList, [&] {
    if (!text.ok()) return out.Integer(list::kReadError, true);
    // "NAME UID ..."
    for (const std::string_view line : Split(*text, "\n")) {
      const std::vector<std::string_view> words = Split(line);
      if (words.size() < 2) continue;
      out.Message(list::kPackages, [&] {
        out.Bytes(list::PackageInfo::kName, words[0]);
        out.Integer(list::PackageInfo::kUid, LeadingNumber(words[1]));
      });
    }
  });
  return out;
}

class DeviceSource : public DataSource {
 public:
  DeviceSource(const SourceContext& context, FtraceSource* kernel)
      : context_(context), kernel_(kernel) {}

  void Start(const Done& done) override {
    context_.sink->WritePermanentState(PackagesPacket());
    if (geteuid() != 0 && context_.settings.memory) TellWhatRootAdds();
    done({});
  }
  bool has_data() const override { return false; }

 private:
  void TellWhatRootAdds() {
    const int64_t denied = kernel_ == nullptr
                               ? 0
                               : std::ranges::count(kernel_->selection().unavailable,
                                                    "permission denied", &UnavailableEvent::reason);
    const std::string sentence = fmt::format(
        "`adb root` would add who took kernel and shared memory, PSS, who holds DMA-BUFs, {}and "
        "the sizes of zram and of buffer pools",
        denied == 0 ? "" : FormatCount(denied, "more kind of event", "more kinds of event") + ", ");
    context_.service->Note(sentence);
    MemoryNotes(context_.sink).Add(sentence + ".");
  }

  const SourceContext context_;
  // Null if the recording has no kernel events.
  FtraceSource* const kernel_;
};

}  // namespace

std::unique_ptr<DataSource> MakeDeviceSource(const SourceContext& context, FtraceSource* kernel) {
  return IsAndroid() ? std::make_unique<DeviceSource>(context, kernel) : nullptr;
}

}  // namespace tracerd
