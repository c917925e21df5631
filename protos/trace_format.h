// Constants of the trace format that its schemas cannot express.

#ifndef TRACERD_PROTOS_TRACE_FORMAT_H_
#define TRACERD_PROTOS_TRACE_FORMAT_H_

#include <cstdint>
#include <string_view>

namespace tracerd {

inline constexpr uint32_t kTraceFormatVersion = 1;

// The content of TracePacket.synchronization_marker.
inline constexpr std::string_view kSyncMarker =
    "\x82\x47\x7a\x76\xb2\x8d\x42\xba\x81\xdc\x33\x32\x6d\x57\xa0\x79";

// Values of trusted_packet_sequence_id. Each probes process of a recording takes the next.
inline constexpr uint32_t kServiceSequence = 1;
inline constexpr uint32_t kFirstProbesSequence = 2;
// For the events of an earlier boot's ring, whose other packets keep the sequences that they had.
inline constexpr uint32_t kRecoverySequence = 1'000'000;

// FtraceEvent fields of the two events that CompactSched stands for.
inline constexpr uint32_t kSchedSwitchNumber = 4;
inline constexpr uint32_t kSchedWakingNumber = 20;

// FtraceEvent fields for the events that the table lacks.
inline constexpr uint32_t kFirstGenericEventNumber = 65536;
inline constexpr uint32_t kLastGenericEventNumber = 131071;

// Perfetto reads only payload fields below this one. It holds common_flags |
// common_preempt_count << 8, and the fields that Perfetto has no place for follow it.
inline constexpr uint32_t kCommonBitsField = 32;
// Takes its place in a self-describing event, where Perfetto calls a field with no description an
// error.
inline constexpr uint32_t kDescribedCommonBitsField = 31;

// In a GenericFtraceEvent: the number of its EventSchema, since names are not unique.
inline constexpr uint32_t kSchemaNumberField = 33;

// Indexed by Loss.Cause: the name in SQL and JSON, and the words for people.
struct LossCause {
  std::string_view name;
  std::string_view description;
};
inline constexpr LossCause kLossCauses[] = {
    {"unknown", "for an unknown reason"},
    {"kernel_overrun", "in the kernel's full ring (raise buffer_size_kb)"},
    {"corrupt_page", "in corrupt pages"},
    {"service_too_slow", "because the service or its output was too slow"},
    {"buffer_overwritten", "as the ring buffer wrapped"},
    {"buffer_full", "after the buffer had filled (raise size_kb)"},
    {"probes_restarted", "while the probes process was restarted"},
    {"file_full", "after the file had reached its size limit"},
    {"source_too_slow", "because a data source, such as /proc, did not answer in time"},
    {"samples_overrun", "as samples with stacks came faster than they could be read"},
    {"other_tracer", "while another tracer had the top level of tracefs"},
};

// Values of heap_name. The first is Perfetto's too.
inline constexpr std::string_view kMallocHeap = "libc.malloc";
inline constexpr std::string_view kKernelHeap = "kernel.slab";
// Sampled pages by their first touch: in an allocator's heap, in other anonymous memory, or shared.
inline constexpr std::string_view kHeapPages = "pages.heap";
inline constexpr std::string_view kMappedPages = "pages.mapped";
inline constexpr std::string_view kSharedPages = "pages.shared";

// Frames that stand at the root, for what is not known of a stack.
inline constexpr std::string_view kTruncatedStack = "[truncated]";
inline constexpr std::string_view kNoStack = "[no stack]";
inline constexpr std::string_view kOtherStacks = "[other stacks]";

// The mapping of the kernel's frames, as in Perfetto. A module's is its name in brackets.
inline constexpr std::string_view kKernelMapping = "/kernel";

// The RssSteps.source of a trace that has no rss_stat.
inline constexpr std::string_view kRssFromPollsAndExits = "polls and exits";

}  // namespace tracerd

#endif  // TRACERD_PROTOS_TRACE_FORMAT_H_
