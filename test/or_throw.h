// For a test's set-up: an error throws, which fails the test.

#ifndef TRACERD_TEST_OR_THROW_H_
#define TRACERD_TEST_OR_THROW_H_

#include <stdexcept>

#include "base/status.h"

namespace tracerd {

inline void OrThrow(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <typename T>
T OrThrow(Result<T> result) {
  OrThrow(result.status());
  return *std::move(result);
}

}  // namespace tracerd

#endif  // TRACERD_TEST_OR_THROW_H_
