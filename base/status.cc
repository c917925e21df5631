#include "base/status.h"

#include <cstring>

namespace tracerd {

Status Status::FromErrno(std::string_view operation, int error_number) {
  return Status(fmt::format("{}: {}", operation, std::strerror(error_number)), error_number);
}

}  // namespace tracerd
