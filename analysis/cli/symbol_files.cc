#include "analysis/cli/symbol_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/files.h"
#include "base/strings.h"
#include "elf/code_file.h"

namespace tracerd {
namespace {

namespace fs = std::filesystem;

// Empty if it has none, or is no ELF file.
std::string BuildIdOf(const UniqueFd& file) {
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  const void* bytes = nullptr;
  const ssize_t size =
      elf_kind(elf.get()) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf.get(), &bytes) : 0;
  return size > 0 ? ToHex({static_cast<const char*>(bytes), static_cast<size_t>(size)}) : "";
}

bool HasLines(const std::vector<SymbolRow>& symbols) {
  return std::ranges::any_of(symbols, [](const SymbolRow& symbol) { return symbol.line != 0; });
}

// A stripped copy may lie beside the full one, so a frame only ever gains.
void NameFrames(CodeFile* file, const std::vector<FrameRow*>& frames, StringPool* strings) {
  for (FrameRow* const frame : frames) {
    if (HasLines(frame->symbols)) continue;
    std::vector<SymbolRow> symbols;
    for (const SourceLine& line : file->Describe(frame->rel_pc))
      symbols.push_back({strings->Intern(line.function), strings->Intern(line.file), line.line});
    if (symbols.empty() || (frame->name != StringId::kNull && !HasLines(symbols))) continue;
    if (frame->name == StringId::kNull) frame->name = symbols.back().function;
    frame->symbols = std::move(symbols);
  }
}

Result<std::vector<fs::path>> ListFiles(const std::string& directory) {
  std::error_code error;
  if (fs::is_regular_file(directory, error)) return std::vector<fs::path>{directory};
  std::vector<fs::path> files;
  fs::recursive_directory_iterator next(directory, fs::directory_options::skip_permission_denied,
                                        error);
  for (; !error && next != fs::end(next); next.increment(error)) {
    if (std::error_code is_broken_link; next->is_regular_file(is_broken_link))
      files.push_back(next->path());
  }
  if (error) return Error("cannot read the symbols in {}: {}", directory, error.message());
  return files;
}

}  // namespace

Result<size_t> AddSymbolsFrom(const std::vector<std::string>& directories, TraceModel* trace) {
  std::map<std::string_view, std::vector<FrameRow*>> frames_by_build_id;
  for (FrameRow& frame : trace->stacks.frames)
    frames_by_build_id[trace->strings[trace->stacks.mappings[frame.mapping].build_id]].push_back(
        &frame);
  frames_by_build_id.erase("");

  elf_version(EV_CURRENT);
  std::set<std::string_view> matched;
  for (const std::string& directory : directories) {
    ASSIGN_OR_RETURN(const std::vector<fs::path> paths, ListFiles(directory));
    for (const fs::path& path : paths) {
      UniqueFd fd = OpenFile(path, O_RDONLY).value_or({});
      const auto frames = frames_by_build_id.find(BuildIdOf(fd));
      if (frames == frames_by_build_id.end()) continue;
      CodeFiles files;
      if (CodeFile* const file = files.Add(std::move(fd), path)) {
        NameFrames(file, frames->second, &trace->strings);
        matched.insert(frames->first);
      }
    }
  }
  return matched.size();
}

}  // namespace tracerd
