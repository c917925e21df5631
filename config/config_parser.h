// From a config file's content to a valid TraceConfig.

#ifndef TRACERD_CONFIG_CONFIG_PARSER_H_
#define TRACERD_CONFIG_CONFIG_PARSER_H_

#include <string>
#include <string_view>

#include "base/status.h"
#include "protos/trace_config.pb.h"

namespace tracerd {

inline constexpr size_t kMaxConfigSize = 512 << 10;

// An error starts with "FILE:LINE:COLUMN: ".
Result<perfetto::protos::TraceConfig> ParseTextConfig(std::string_view bytes,
                                                      std::string_view file_name);

Result<perfetto::protos::TraceConfig> ParseBinaryConfig(const std::string& bytes,
                                                        std::string_view file_name);

}  // namespace tracerd

#endif  // TRACERD_CONFIG_CONFIG_PARSER_H_
