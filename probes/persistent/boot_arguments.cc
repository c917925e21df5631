#include "probes/persistent/boot_arguments.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/strings.h"

namespace tracerd {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

// In MiB. The kernel shares the ring out among all CPUs that there could be.
uint64_t ChooseSize(const Procfs& proc) {
  constexpr uint64_t kForEachCpu = 4;
  constexpr uint64_t kLeast = 16;
  constexpr uint64_t kPartsOfMemory = 32;
  const std::string possible(Trim(proc.Read("/sys/devices/system/cpu/possible")));
  const uint64_t cpus = LeadingNumber(possible.substr(possible.find_last_of("-,") + 1)) + 1;
  const uint64_t memory = LeadingNumber(ValueOf(proc.Read("/proc/meminfo"), "MemTotal")) >> 10;
  const uint64_t most = std::max<uint64_t>(memory / kPartsOfMemory / 2 * 2, 2);
  return std::min(std::max(cpus * kForEachCpu, kLeast), most);
}

// Only x86 has this map, and only there does `memmap=` set memory aside.
std::optional<uint64_t> ChooseAddress(const Procfs& proc, uint64_t size) {
  // The kernel is loaded below the first. The firmware and the initramfs take the top of a range.
  constexpr uint64_t kCandidates[] = {512, 256, 1024, 4096, 128};
  constexpr uint64_t kLeftAbove = 128 * kMebibyte;
  const auto read = [&](int range, const char* file) {
    return proc.Read(fmt::format("/sys/firmware/memmap/{}/{}", range, file));
  };
  for (const uint64_t candidate : kCandidates) {
    const uint64_t address = candidate * kMebibyte;
    for (int range = 0; !read(range, "type").empty(); ++range) {
      const uint64_t start = std::strtoull(read(range, "start").c_str(), nullptr, 16);
      const uint64_t end = std::strtoull(read(range, "end").c_str(), nullptr, 16);
      if (Trim(read(range, "type")) == "System RAM" && start <= address &&
          address + size + kLeftAbove <= end)
        return address;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string ExplainMissingRing(const Procfs& proc, std::string_view instance) {
  const uint64_t size = ChooseSize(proc);
  const std::optional<uint64_t> address = ChooseAddress(proc, size * kMebibyte);
  const std::string arguments =
      address
          ? fmt::format("memmap={0}M${1:#x} trace_instance={2}^traceoff@{1:#x}:{0}M", size,
                        *address, instance)
          : fmt::format("reserve_mem={0}M:2M:{1} trace_instance={1}^traceoff@{1}", size, instance);
  // A machine that stays in its panic is switched off, and that clears its memory.
  const bool reboots_after_panic = Trim(proc.Read("/proc/sys/kernel/panic")) != "0";
  std::string text = fmt::format(
      "this boot has no ring \"{}\" that outlives a crash. It takes Linux 6.12 or later (this is "
      "{}), and these boot arguments:\n\n  {}{}\n\n",
      instance, Trim(proc.Read("/proc/sys/kernel/osrelease")), arguments,
      reboots_after_panic ? "" : " panic=10");
  text += address ? R"(In /etc/default/grub, write the $ as \\\$.)"
                  : "With KASLR that memory can move, and the ring is then lost. If you can "
                    "reserve a fixed range, as in the device tree, put ADDRESS:SIZE after the @.";
  if (proc.Read("/proc/cmdline").find(fmt::format("trace_instance={}", instance)) !=
      std::string::npos)
    text +=
        "\nThis boot's arguments name that instance already. `dmesg | grep -i trac` may say why "
        "it was not mapped.";
  return text;
}

}  // namespace tracerd
