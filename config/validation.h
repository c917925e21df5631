// What is wrong with a config that parses, and what in it has no effect.

#ifndef TRACERD_CONFIG_VALIDATION_H_
#define TRACERD_CONFIG_VALIDATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protos/trace_config.pb.h"

namespace tracerd {

struct ConfigMistake {
  // Where in the config: a field of one of its messages, and the index if it is repeated.
  const google::protobuf::Message* message = nullptr;
  std::string field;
  std::string text;
  int index = -1;
};

std::optional<ConfigMistake> FindMistake(const perfetto::protos::TraceConfig& config);

// Given that the field which holds its message does.
bool TakesEffect(const google::protobuf::FieldDescriptor& field);

// One for each field and data source that tracerd passes over.
std::vector<std::string> FindWarnings(const perfetto::protos::TraceConfig& config);

// The index of a data source's buffer. Empty if there is no such buffer.
std::optional<uint32_t> TargetBuffer(const perfetto::protos::TraceConfig& config,
                                     const perfetto::protos::DataSourceConfig& source);

}  // namespace tracerd

#endif  // TRACERD_CONFIG_VALIDATION_H_
