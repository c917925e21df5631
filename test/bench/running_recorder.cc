#include "test/bench/running_recorder.h"

#include <fmt/format.h>
#include <sys/mount.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.h"

namespace tracerd {
namespace {

constexpr const char* kTracefs = "/sys/kernel/tracing";

}  // namespace

RunningRecorder::PeerInstance::PeerInstance(Recorder::Kind kind)
    : is_mounted_(kind == Recorder::Kind::kPerfetto) {
  if (!is_mounted_) return;
  std::filesystem::create_directory(kPeerInstance);
  if (mount(kPeerInstance, kTracefs, nullptr, MS_BIND, nullptr) != 0)
    throw std::runtime_error("cannot mount the instance");
}

RunningRecorder::PeerInstance::~PeerInstance() {
  if (is_mounted_) umount(kTracefs);
  rmdir(kPeerInstance);
}

bool RunningRecorder::PeerInstance::IsRecording(const std::string& event) const {
  const auto is_on = [&](const std::string& file) {
    const Result<std::string> text =
        ReadFile(fmt::format("{}/{}", is_mounted_ ? kTracefs : kPeerInstance, file));
    return text.ok() && text->starts_with('1');
  };
  return is_on("events/" + event + "/enable") && is_on("tracing_on");
}

RunningRecorder::RunningRecorder(Recorder::Kind kind, const std::string& command,
                                 const std::string& last_event)
    : instance_(kind) {
  std::filesystem::remove(kRecordedTrace);
  const double start = NowSeconds();
  child_.emplace("recorder", command);
  WaitUntil(*child_, [&] {
    return kind == Recorder::Kind::kTracerd
               ? child_->Log().find("tracerd: recording") != std::string::npos
               : instance_.IsRecording(last_event);
  });
  start_seconds_ = NowSeconds() - start;
  // A peer's readers may start after its events.
  usleep(300'000);
}

void WaitUntil(const Child& child, const std::function<bool()>& condition) {
  for (const double end = NowSeconds() + 20; !condition(); usleep(1000)) {
    if (NowSeconds() > end) throw std::runtime_error("it did not start: " + child.Log());
  }
}

double CountLostEvents() {
  return NumberFrom(fmt::format(
      "tracerq query --format csv {} \"select total(value) from stats where name like 'lost%'\"",
      kRecordedTrace));
}

}  // namespace tracerd
