#ifndef TRACERD_BASE_ANDROID_H_
#define TRACERD_BASE_ANDROID_H_

#include <string>
#include <vector>

#include "base/status.h"

namespace tracerd {

// Whether this machine is an Android device: every one has `atrace` on its PATH.
bool IsAndroid();

// Has `atrace` set the device's tags, which tell apps what markers to write, to just these. With
// neither categories nor apps, it clears them. It blocks, and kills an `atrace` that hangs.
Status SetAtraceTags(const std::vector<std::string>& categories,
                     const std::vector<std::string>& apps);

}  // namespace tracerd

#endif  // TRACERD_BASE_ANDROID_H_
