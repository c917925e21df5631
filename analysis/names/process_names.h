// Names that tell processes apart. `process.name` is the first word of the command line, so every
// script is "/usr/bin/python3" and every compilation "cc1plus".
//
//   Command line                        Program              Display name
//   /usr/bin/python3 -u /srv/api.py     python3 api.py       python3 api.py
//   /usr/lib/gcc/cc1plus -O2 src/a.cc   cc1plus              cc1plus a.cc
//   ./worker --shard 1                  worker               worker --shard 1
//   ./worker --shard 2                  worker               worker --shard 2
//   nginx: worker process               nginx                nginx: worker process
//   ./worker --login hunter2            worker               worker
//
// The program can be compared between traces. The display name also depends on which other
// processes of that program the trace has. This file reads one command line, and process_namer.h
// follows a process through its life.
//
// Reports get passed around, and any word may be a password. So beyond its file, a name takes only
// the kinds of word in harmless_words.h.

#ifndef TRACERD_ANALYSIS_NAMES_PROCESS_NAMES_H_
#define TRACERD_ANALYSIS_NAMES_PROCESS_NAMES_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/names/harmless_words.h"

namespace tracerd {

struct CommandLine {
  // Empty if the process ended before its command line was read.
  std::vector<std::string> arguments;
  // What was given to `exec`, if the trace has it.
  std::string executed_path;
  // The name of the file behind /proc/PID/exe, if the trace has it. Links have been followed.
  std::string executable;
  // Its main thread's, if the trace has it. It tells a path with spaces from a title.
  std::string thread_name;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with zero for a pointer.
  auto operator<=>(const CommandLine&) const = default;
};

struct Description {
  // Empty if the command does not tell, as "/proc/self/exe" does not.
  std::string program;
  // A title that has a role, "nginx: worker process". It is shown in place of the program.
  std::string title;
  // What it works on: a compiler's source file, or an interpreter's inline code.
  std::string subject;
  // Without a subject, the harmless arguments in their order. Empty if none were read.
  std::optional<std::vector<Mark>> marks;
  // Unrelated programs run this file, and the arguments still tell which one this is.
  bool shares_its_file = false;
};

Description Describe(const CommandLine& command);

// Whether text with spaces stands in the place of the first argument.
bool HasTitle(const CommandLine& command);
// Whether its file is many programs in one, as BusyBox is.
bool HasApplets(const CommandLine& command);

// For each of one program's command lines, a mark that not all have, or else nothing.
std::vector<std::string> TellApart(const std::vector<const std::vector<Mark>*>& namesakes);

// In bytes, of a program and of a display name.
inline constexpr size_t kLongestName = 128;

// "NAME DETAIL", cut to fit.
std::string JoinName(std::string_view name, std::string_view detail = "");

// The recorded command with "..." for what may not be shown: "make -j8", "deploy --login ... -v".
// Its words are quoted as in the trace's metadata.
std::string NameCommand(std::string_view quoted_words);

// A command line's first argument may be a title: any text, with spaces. These two take such an
// argument, and return "/bin/app" and "app" for "/bin/app --login hunter2".
std::string WithoutTitle(std::string_view first_argument);
std::string NameFile(std::string_view first_argument);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_NAMES_PROCESS_NAMES_H_
