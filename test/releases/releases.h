// The releases whose promises are kept. Each is a folder here, which describe.sh wrote.

#ifndef TRACERD_TEST_RELEASES_RELEASES_H_
#define TRACERD_TEST_RELEASES_RELEASES_H_

#include <cctype>
#include <string>
#include <vector>

#include "base/files.h"
#include "test/or_throw.h"

namespace tracerd {

// Such as "test/releases/0.1.0".
inline std::vector<std::string> ReleaseDirectories() {
  std::vector<std::string> directories;
  for (const std::string& name : OrThrow(ListDirectory("test/releases"))) {
    if (std::isdigit(name[0]) != 0) directories.push_back("test/releases/" + name);
  }
  return directories;
}

}  // namespace tracerd

#endif  // TRACERD_TEST_RELEASES_RELEASES_H_
