#ifndef TRACERD_CONFIG_SAMPLER_SETTINGS_H_
#define TRACERD_CONFIG_SAMPLER_SETTINGS_H_

#include "config/settings.h"
#include "protos/perf_config.pb.h"

namespace tracerd {

// With Perfetto's defaults, and its older names for the same things.
SamplerSettings ResolveSampler(const perfetto::protos::PerfEventConfig& config);

}  // namespace tracerd

#endif  // TRACERD_CONFIG_SAMPLER_SETTINGS_H_
