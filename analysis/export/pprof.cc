#include "analysis/export/pprof.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <map>
#include <set>

#include "analysis/model/stack_names.h"
#include "base/strings.h"
#include "protos/wire_writer.h"

namespace tracerd {
namespace {

// The field numbers of profile.proto. Each kind of entry has its ID in field 1, and zero is no ID.
constexpr uint32_t kId = 1;
namespace profile_field {
enum : uint32_t {
  kSampleType = 1,
  kSample,
  kMapping,
  kLocation,
  kFunction,
  kString,
  kTime = 9,
  kDuration
};
}
namespace value_type_field {
enum : uint32_t { kType = 1, kUnit };
}
namespace sample_field {
enum : uint32_t { kLocation = 1, kValue, kLabel };
}
namespace label_field {
enum : uint32_t { kKey = 1, kText };
}
namespace mapping_field {
enum : uint32_t { kFile = 5, kBuildId, kHasFunctions };
}
namespace location_field {
enum : uint32_t { kMapping = 2, kAddress, kLine };
}
namespace line_field {
enum : uint32_t { kFunction = 1, kLine };
}
namespace function_field {
enum : uint32_t { kName = 2, kFile = 4 };
}

std::string Gzip(const std::string& bytes) {
  namespace io = google::protobuf::io;
  std::string compressed;
  io::StringOutputStream output(&compressed);
  io::GzipOutputStream gzip(&output);
  io::CodedOutputStream(&gzip).WriteString(bytes);
  gzip.Close();
  return compressed;
}

class PprofWriter {
 public:
  explicit PprofWriter(const TraceModel& trace) : trace_(trace), names_(&trace) { IndexOf(""); }

  std::string Write(const Profile& profile) {
    // pprof shows the last type unless it is told otherwise.
    AddSampleType(profile.is_of_memory ? "inuse_objects" : "samples", "count");
    if (profile.is_of_memory) AddSampleType("inuse_space", "bytes");
    for (const Profile::Stack& stack : profile.stacks)
      out_.Message(profile_field::kSample, [&] { AddSample(stack, profile.is_of_memory); });
    for (const uint32_t frame : frames_)
      out_.Message(profile_field::kLocation, [&] { AddLocation(frame); });
    for (const uint32_t mapping : mappings_)
      out_.Message(profile_field::kMapping, [&] { AddMapping(mapping); });
    for (const auto& function : functions_) {
      out_.Message(profile_field::kFunction, [&] {
        out_.Integer(kId, function.second);
        out_.Integer(function_field::kName, function.first.first);
        out_.Integer(function_field::kFile, function.first.second);
      });
    }
    if (const std::optional<int64_t> offset = trace_.FindMetadataNumber("wall_clock_offset_ns"))
      out_.Integer(profile_field::kTime, trace_.start_ts + *offset);
    out_.Integer(profile_field::kDuration, profile.duration);
    return out_.bytes() + strings_.bytes();
  }

 private:
  size_t IndexOf(std::string_view text) {
    const auto [entry, is_new] =
        string_indexes_.try_emplace(std::string(text), string_indexes_.size());
    if (is_new) strings_.Bytes(profile_field::kString, Printable(text));
    return entry->second;
  }

  void AddSampleType(std::string_view type, std::string_view unit) {
    out_.Message(profile_field::kSampleType, [&] {
      out_.Integer(value_type_field::kType, IndexOf(type));
      out_.Integer(value_type_field::kUnit, IndexOf(unit));
    });
  }

  void AddLabel(std::string_view key, std::string_view text) {
    if (text.empty()) return;
    out_.Message(sample_field::kLabel, [&] {
      out_.Integer(label_field::kKey, IndexOf(key));
      out_.Integer(label_field::kText, IndexOf(text));
    });
  }

  void AddSample(const Profile::Stack& stack, bool has_size) {
    const std::vector<CallsiteRow>& callsites = trace_.stacks.callsites;
    for (uint32_t callsite = stack.callsite; callsite != kNone;
         callsite = callsites[callsite].parent) {
      frames_.insert(callsites[callsite].frame);
      out_.Integer(sample_field::kLocation, callsites[callsite].frame + 1);
    }
    out_.Integer(sample_field::kValue, stack.count);
    if (has_size) out_.Integer(sample_field::kValue, stack.size);
    AddLabel("event", trace_.strings[stack.event]);
    if (stack.upid == kNone) return;
    AddLabel("process", trace_.strings[trace_.processes[stack.upid].program]);
    AddLabel("pid", std::to_string(trace_.processes[stack.upid].pid));
  }

  void AddLocation(uint32_t id) {
    const FrameRow& frame = trace_.stacks.frames[id];
    mappings_.insert(frame.mapping);
    out_.Integer(kId, id + 1);
    out_.Integer(location_field::kMapping, frame.mapping + 1);
    out_.Integer(location_field::kAddress, frame.rel_pc);
    const std::vector<NamedFrame>& functions = names_.OfFrame(id);
    for (auto function = functions.rbegin(); function != functions.rend(); ++function) {
      const std::pair key(IndexOf(function->function), IndexOf(function->file));
      out_.Message(location_field::kLine, [&] {
        out_.Integer(line_field::kFunction,
                     functions_.try_emplace(key, functions_.size() + 1).first->second);
        out_.Integer(line_field::kLine, function->line);
      });
    }
  }

  void AddMapping(uint32_t id) {
    const MappingRow& mapping = trace_.stacks.mappings[id];
    out_.Integer(kId, id + 1);
    out_.Integer(mapping_field::kFile, IndexOf(trace_.strings[mapping.name]));
    out_.Integer(mapping_field::kBuildId, IndexOf(trace_.strings[mapping.build_id]));
    // So that pprof does not look for names in this machine's files.
    out_.Integer(mapping_field::kHasFunctions, true);
  }

  const TraceModel& trace_;
  StackNames names_;
  WireWriter out_;
  WireWriter strings_;
  std::map<std::string, size_t> string_indexes_;
  // Those that samples use.
  std::set<uint32_t> frames_;
  std::set<uint32_t> mappings_;
  // From the indexes of a name and a file to an ID.
  std::map<std::pair<size_t, size_t>, size_t> functions_;
};

}  // namespace

std::string FormatPprof(const TraceModel& trace, const Profile& profile) {
  return Gzip(PprofWriter(trace).Write(profile));
}

}  // namespace tracerd
