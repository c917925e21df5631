// Errors as values. A message names the operation, the path and the cause, and
// travels up to the one place that prints it.

#ifndef TRACERD_BASE_STATUS_H_
#define TRACERD_BASE_STATUS_H_

#include <fmt/core.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tracerd {

class [[nodiscard]] Status {
 public:
  Status() = default;
  explicit Status(std::string message, int error_number = 0)
      : failed_(true), error_number_(error_number), message_(std::move(message)) {}

  static Status FromErrno(std::string_view operation, int error_number);

  bool ok() const { return !failed_; }
  const std::string& message() const { return message_; }
  // Zero unless a system call failed.
  int error_number() const { return error_number_; }

 private:
  bool failed_ = false;
  int error_number_ = 0;
  std::string message_;
};

template <typename... Args>
Status Error(fmt::format_string<Args...> format, Args&&... args) {
  return Status(fmt::format(format, std::forward<Args>(args)...));
}

// An error that ends with the meaning of the current errno.
template <typename... Args>
Status ErrnoError(fmt::format_string<Args...> format, Args&&... args) {
  const int error_number = errno;
  return Status::FromErrno(fmt::format(format, std::forward<Args>(args)...), error_number);
}

// A value, or the error that stood in its way.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}        // NOLINT(google-explicit-constructor)
  Result(Status error) : status_(std::move(error)) {}  // NOLINT(google-explicit-constructor)

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  T value_or(T fallback) && { return std::move(value_).value_or(std::move(fallback)); }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace tracerd

#define RETURN_IF_ERROR(expression)                                  \
  do {                                                               \
    if (::tracerd::Status returned = (expression); !returned.ok()) { \
      return returned;                                               \
    }                                                                \
  } while (false)

#define TRACERD_PASTE_EXPANDED(a, b) a##b
#define TRACERD_PASTE(a, b) TRACERD_PASTE_EXPANDED(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)            \
  auto TRACERD_PASTE(result_, __LINE__) = (expression); \
  if (!TRACERD_PASTE(result_, __LINE__).ok()) {         \
    return TRACERD_PASTE(result_, __LINE__).status();   \
  }                                                     \
  target = *std::move(TRACERD_PASTE(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // TRACERD_BASE_STATUS_H_
