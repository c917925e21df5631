#include "daemon/cli/command_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "transport/channel.h"

namespace tracerd {
namespace {

// They must fit in a control message.
constexpr int kMostFiles = 200;

// It prints the program's path, and then what `ldd` makes of it.
constexpr const char* kListFiles =
    R"sh(file=$(realpath "$(command -v "$1")") && echo "$file" && ldd "$file")sh";

Result<std::string> ListFiles(const std::string& program) {
  ASSIGN_OR_RETURN(SocketPair output, MakeSocketPair());
  ASSIGN_OR_RETURN(const UniqueFd nowhere, OpenFile("/dev/null", O_WRONLY));
  ASSIGN_OR_RETURN(const pid_t child,
                   Spawn({"sh", "-c", kListFiles, "sh", program},
                         {{output.far.get(), STDOUT_FILENO}, {nowhere.get(), STDERR_FILENO}}));
  output.far.Reset();
  Result<std::string> text = ReadToEnd(output.near.get(), "the command's libraries");
  WaitFor(child);
  return text;
}

}  // namespace

void DescribeCommandFiles(const std::string& program, control::Origin* origin) {
  const std::string text = ListFiles(program).value_or("");
  // A library's line is "NAME => PATH (ADDRESS)", or "PATH (ADDRESS)".
  for (std::string_view line : Split(text, "\n")) {
    if (const size_t arrow = line.find(" => "); arrow != line.npos) line.remove_prefix(arrow + 4);
    const std::string path(Trim(line.substr(0, line.rfind(" (0x"))));
    struct stat status {};
    if (!path.starts_with('/') || stat(path.c_str(), &status) != 0 ||
        origin->command_file_size() == kMostFiles)
      continue;
    control::Origin::File* const file = origin->add_command_file();
    file->set_path(path);
    file->set_device(status.st_dev);
    file->set_inode(status.st_ino);
  }
}

}  // namespace tracerd
