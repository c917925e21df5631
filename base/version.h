#ifndef TRACERD_BASE_VERSION_H_
#define TRACERD_BASE_VERSION_H_

namespace tracerd {

inline constexpr const char* kVersion = "0.3.0";

}  // namespace tracerd

#endif  // TRACERD_BASE_VERSION_H_
