#include "analysis/export/perfetto/thread_names.h"

#include <span>

#include "analysis/export/perfetto/copy_field.h"
#include "base/credentials/credentials.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
namespace bundle_field = fields::FtraceEventBundle;

// The numbers of the fields that lead from a packet to a text.
using Path = std::span<const uint32_t>;
constexpr uint32_t kAnyField = 0;

constexpr uint32_t kOfThread[] = {packet_field::kProcessTree, fields::ProcessTree::kThreads,
                                  fields::ProcessTree::Thread::kName};
constexpr uint32_t kOfCompactSched[] = {packet_field::kFtraceEvents, bundle_field::kCompactSched,
                                        bundle_field::CompactSched::kInternTable};
constexpr uint32_t kOfPageOwner[] = {packet_field::kTracerd, fields::TracerdPacket::kPageOwner,
                                     fields::PageOwner::kName};
// Perfetto's SDK writes these two: thread_descriptor.thread_name, and the same in a track's.
constexpr uint32_t kOfThreadDescriptor[] = {44, 5};
constexpr uint32_t kOfTrackDescriptor[] = {60, 4, 5};
constexpr Path kPathsToNames[] = {kOfThread, kOfCompactSched, kOfPageOwner, kOfThreadDescriptor,
                                  kOfTrackDescriptor};

constexpr uint32_t kOfEvent[] = {packet_field::kFtraceEvents, bundle_field::kEvent, kAnyField,
                                 kAnyField};
constexpr uint32_t kOfGenericEvent[] = {
    packet_field::kFtraceEvents, bundle_field::kEvent, fields::FtraceEvent::kGeneric,
    fields::GenericFtraceEvent::kField, fields::GenericFtraceEvent::Field::kStrValue};
// A process without a command line has its thread's name there.
constexpr uint32_t kOfProcess[] = {packet_field::kProcessTree, fields::ProcessTree::kProcesses,
                                   fields::ProcessTree::Process::kCmdline};
constexpr Path kPathsToOtherTexts[] = {kOfEvent, kOfGenericEvent, kOfProcess};

bool IsOnPath(const WireField& field, Path path) {
  return field.type == WireType::kBytes &&
         (path.front() == kAnyField || path.front() == field.number);
}

// Calls `visit` with each text at the end of `path`.
template <typename Visit>
void ForEachText(MessageView message, Path path, const Visit& visit) {
  message.ForEach([&](const WireField& field) {
    if (!IsOnPath(field, path)) return;
    if (path.size() == 1) return visit(field.bytes);
    ForEachText(MessageView(field.bytes), path.subspan(1), visit);
  });
}

template <typename Mask>
void CopyMasked(MessageView message, Path path, const Mask& mask, WireWriter* out) {
  message.ForEach([&](const WireField& field) {
    if (!IsOnPath(field, path)) return CopyField(field, out);
    if (path.size() == 1) return out->Bytes(field.number, mask(field.bytes));
    out->Message(field.number,
                 [&] { CopyMasked(MessageView(field.bytes), path.subspan(1), mask, out); });
  });
}

// Few packets have anything to mask, and to look costs less than to copy.
template <typename Mask>
void MaskAt(Path path, const Mask& mask, WireWriter* packet) {
  const MessageView original(packet->bytes());
  bool changes = false;
  ForEachText(original, path, [&](std::string_view text) { changes |= mask(text) != text; });
  if (!changes) return;
  WireWriter masked;
  CopyMasked(original, path, mask, &masked);
  *packet = std::move(masked);
}

}  // namespace

WireWriter MaskThreadNames(WireWriter packet, const ThreadNameMasks& masks) {
  for (const Path path : kPathsToNames) MaskAt(path, MaskThreadName, &packet);
  if (masks.empty()) return packet;
  const auto mask_if_name = [&](std::string_view text) { return masks.Apply(text); };
  for (const Path path : kPathsToOtherTexts) MaskAt(path, mask_if_name, &packet);
  return packet;
}

}  // namespace tracerd
