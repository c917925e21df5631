// Names that tell processes apart. `process.name` is the first word of the command line, so every
// script is "/usr/bin/python3" and every compilation "cc1plus".
//
//   Command line                        Program              Display name
//   /usr/bin/python3 -u /srv/api.py     python3 api.py       python3 api.py
//   /usr/lib/gcc/cc1plus -O2 src/a.cc   cc1plus              cc1plus a.cc
//   ./worker --shard 1                  worker               worker --shard 1
//   ./worker --shard 2                  worker               worker --shard 2
//   ./worker --login hunter2            worker               worker
//
// The program depends on the process alone, so it can be compared between traces. The display name
// also depends on which other processes of that program the trace has.
//
// Reports get passed around, and any word may be a password. So beyond its file, a name takes only
// the kinds of word in harmless_words.h.

#ifndef TRACERD_ANALYSIS_NAMES_PROCESS_NAMES_H_
#define TRACERD_ANALYSIS_NAMES_PROCESS_NAMES_H_

#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

struct Command {
  // Empty if the process ended before its command line was read.
  std::vector<std::string> arguments;
  // What was given to `exec`, if the trace has it.
  std::string executed_path;
  // For when neither is known.
  std::string kernel_name;
  // Its main thread's, if the trace has it. It tells a path with spaces from a title.
  std::string thread_name;
};

struct ProcessNames {
  std::string program;
  std::string display_name;
};

// One for each command, in their order.
std::vector<ProcessNames> NameProcesses(const std::vector<Command>& commands);

// The recorded command with "..." for what may not be shown: "make -j8", "deploy --login ... -v".
// Its words are quoted as in the trace's metadata.
std::string NameCommand(std::string_view quoted_words);

// A command line's first argument may be a title: any text, with spaces. These two take such an
// argument, and return "/bin/app" and "app" for "/bin/app --login hunter2".
std::string WithoutTitle(std::string_view first_argument);
std::string NameFile(std::string_view first_argument);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_NAMES_PROCESS_NAMES_H_
