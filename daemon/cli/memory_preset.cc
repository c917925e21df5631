#include "daemon/cli/memory_preset.h"

#include <algorithm>

#include "config/config_parser.h"

namespace tracerd {

using perfetto::protos::TraceConfig;

extern const char* const kMemoryPreset;

Status AddMemoryPreset(TraceConfig* config) {
  ASSIGN_OR_RETURN(const TraceConfig preset, ParseTextConfig(kMemoryPreset, "mem.pbtxt"));
  auto& sources = *config->mutable_data_sources();
  for (TraceConfig::DataSource wanted : preset.data_sources()) {
    const auto given = std::find_if(sources.begin(), sources.end(), [&](const auto& source) {
      return source.config().name() == wanted.config().name();
    });
    if (given == sources.end()) {
      *sources.Add() = wanted;
    } else {
      wanted.MergeFrom(*given);
      *given = wanted;
    }
  }
  return {};
}

}  // namespace tracerd
