#include "probes/unwinder/unwinder.h"

#include <malloc.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/status.h"
#include "base/strings.h"
#include "probes/procfs/procfs.h"
#include "probes/unwinder/allocator_functions.h"
#include "probes/unwinder/heap_regions.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

constexpr size_t kLongestName = 1024;
constexpr size_t kManyFiles = 512;
constexpr size_t kManyPlaces = 100'000;
constexpr size_t kMuchMemory = 128 << 20;
constexpr size_t kMostJits = 16;

bool IsInSystemLibrary(const WalkedFrame& frame) {
  if (frame.file == nullptr) return false;
  const std::string& path = frame.region->path();
  return std::ranges::any_of(
      Split("/libc.so /libc- /ld- /libstdc++ /libc++"),
      [&](std::string_view name) { return path.find(name) != std::string::npos; });
}

bool HasSection(Elf* elf, std::string_view name) {
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return false;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr;
       section = elf_nextscn(elf, section)) {
    GElf_Shdr header{};
    const char* const its_name = gelf_getshdr(section, &header) != nullptr
                                     ? elf_strptr(elf, names, header.sh_name)
                                     : nullptr;
    if (its_name != nullptr && its_name == name) return true;
  }
  return false;
}

}  // namespace

unwinder::Reply Unwinder::Answer(const unwinder::Request& request) {
  files_.Begin(request);
  has_read_jit_names_ = false;
  AddStacks(request);
  if (request.wants_allocators()) AddAllocators(request);
  progress_->Begin(0, 0);
  const struct mallinfo2 heap = mallinfo2();
  reply_.set_is_large(files_.code().size() > kManyFiles || place_count_ > kManyPlaces ||
                      heap.arena + heap.hblkhd > kMuchMemory);
  return std::exchange(reply_, {});
}

void Unwinder::CloseUnusedFiles() {
  files_.CloseUnused();
  for (auto jit = jits_.begin(); jit != jits_.end();)
    jit = jit->second.IsAbandoned(jit->first) ? jits_.erase(jit) : std::next(jit);
}

void Unwinder::AddStacks(const unwinder::Request& request) {
  constexpr uint64_t kMebibyte = 1 << 20;
  const int32_t pid = request.pid(0);
  std::optional<HeapRegions> heaps;
  for (const unwinder::Stack& stack : request.stack()) {
    const WalkedStack walked = walker_.Walk(stack);
    unwinder::Reply::Unwound* const unwound = reply_.add_stack();
    unwound->set_is_complete(walked.is_complete);
    for (const WalkedFrame& frame : walked.frames)
      unwound->add_place(frame.file != nullptr ? PlaceInFile(frame) : PlaceWithoutFile(pid, frame));
    if (!stack.has_touched_mebibyte()) continue;
    progress_->Begin(0, 0);
    if (!heaps) heaps.emplace(Procfs().ReadMaps(pid));
    const uint64_t start = stack.touched_mebibyte() * kMebibyte;
    if (const Runtime* const runtime = FindRuntime(request, walked)) {
      unwound->set_touched_heap(std::string(runtime->heap_name));
    } else if (heaps->Overlap(start, start + kMebibyte) || PassesOtherAllocator(walked)) {
      unwound->set_touched_heap(std::string(kHeapPages));
    }
  }
}

// What a native library touches is not in the heap of the runtime that has called it.
const Runtime* Unwinder::FindRuntime(const unwinder::Request& request, const WalkedStack& stack) {
  const auto toucher = std::ranges::find_if_not(stack.frames, IsInSystemLibrary);
  if (toucher != stack.frames.end() && toucher->file != nullptr)
    return RuntimeOf(*toucher->region, toucher->file);
  // It is compiled code of a runtime's own, or is not known.
  for (const unwinder::Region& region : request.region()) {
    if (const Runtime* const runtime = FindRuntimeOfFile(region.path())) return runtime;
  }
  return nullptr;
}

const Runtime* Unwinder::RuntimeOf(const unwinder::Region& region, const CodeFile* file) {
  const auto [entry, is_new] = runtimes_.try_emplace(file);
  if (is_new)
    entry->second =
        HasSection(file->elf(), ".go.buildinfo") ? &kGoRuntime : FindRuntimeOfFile(region.path());
  return entry->second;
}

// One that is linked into the program shows only in its symbols.
bool Unwinder::PassesOtherAllocator(const WalkedStack& stack) {
  return std::ranges::any_of(stack.frames, [this](const WalkedFrame& frame) {
    if (frame.file == nullptr) return false;
    const auto [entry, is_new] = has_other_allocator_.try_emplace(frame.file);
    if (is_new) entry->second = HasOtherAllocator(frame.file);
    return entry->second;
  });
}

void Unwinder::AddAllocators(const unwinder::Request& request) {
  std::set<const CodeFile*> seen;
  for (const unwinder::Region& region : request.region()) {
    CodeFile* const file = files_.FileOf(region);
    if (file == nullptr || !seen.insert(file).second) continue;
    if (const Runtime* const runtime = RuntimeOf(region, file))
      reply_.set_runtime_heap(std::string(runtime->heap_name));
    std::optional<unwinder::Reply::Allocator> allocator = FindAllocator(file);
    struct stat status {};
    if (!allocator || fstat(file->fd(), &status) != 0) continue;
    allocator->set_inode(region.inode());
    allocator->set_path(files_.PathOf(region));
    allocator->set_stat_device(status.st_dev);
    allocator->set_stat_inode(status.st_ino);
    *reply_.add_allocator() = *std::move(allocator);
  }
}

uint32_t Unwinder::PlaceInFile(const WalkedFrame& frame) {
  const auto [entry, is_new] = places_in_files_.try_emplace({frame.file, frame.address});
  if (!is_new) return entry->second;
  files_.FileOf(*frame.region)->Functions();
  const bool reads_lines = files_.BeginToReadLines(*frame.region);
  entry->second = AddPlace(ModuleOf(frame.region->path(), frame.file->build_id()), frame.address,
                           frame.file->Describe(frame.address, reads_lines));
  return entry->second;
}

uint32_t Unwinder::PlaceWithoutFile(int32_t pid, const WalkedFrame& frame) {
  const unwinder::Region& region = *frame.region;
  const std::string name(JitNamesOf(pid).Find(frame.address).substr(0, kLongestName));
  const bool is_anonymous = region.inode() == 0 && !region.path().starts_with('[');
  const uint32_t module = ModuleOf(is_anonymous || !name.empty() ? "[jit]" : region.path(), "");
  const uint64_t offset =
      frame.address - region.start() + (region.inode() == 0 ? 0 : region.offset());
  const uint64_t address = name.empty() ? offset : 0;
  const auto [entry, is_new] = other_places_.try_emplace({module, address, name});
  if (is_new) entry->second = AddPlace(module, address, {{.function = name}});
  return entry->second;
}

uint32_t Unwinder::AddPlace(uint32_t module, uint64_t address,
                            const std::vector<SourceLine>& lines) {
  unwinder::Reply::Place* const place = reply_.add_new_place();
  place->set_module(module);
  place->set_address(address);
  for (const SourceLine& line : lines) {
    unwinder::Reply::Line* const added = place->add_line();
    added->set_function(line.function.substr(0, kLongestName));
    added->set_file(line.file.substr(0, kLongestName));
    added->set_line(line.line);
  }
  return place_count_++;
}

uint32_t Unwinder::ModuleOf(std::string_view path, const std::string& build_id) {
  constexpr std::string_view kDeleted = " (deleted)";
  if (path.ends_with(kDeleted)) path.remove_suffix(kDeleted.size());
  const auto [entry, is_new] = modules_.try_emplace({std::string(path), build_id}, modules_.size());
  if (is_new) {
    unwinder::Reply::Module* const module = reply_.add_new_module();
    module->set_path(entry->first.first);
    module->set_build_id(build_id);
  }
  return entry->second;
}

const JitNames& Unwinder::JitNamesOf(int32_t pid) {
  if (!jits_.contains(pid) && jits_.size() == kMostJits) jits_.clear();
  progress_->Begin(0, 0);
  if (!std::exchange(has_read_jit_names_, true)) jits_[pid].Update(pid);
  return jits_[pid];
}

}  // namespace tracerd
