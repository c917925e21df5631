#ifndef TRACERD_PROBES_ANDROID_DEVICE_SOURCE_H_
#define TRACERD_PROBES_ANDROID_DEVICE_SOURCE_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

class FtraceSource;

// On Android: records the installed packages, and tells the shell user what root would add.
std::unique_ptr<DataSource> MakeDeviceSource(const SourceContext& context, FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_ANDROID_DEVICE_SOURCE_H_
