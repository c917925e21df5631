#include "probes/stacks/code_maps.h"

#include <algorithm>

namespace tracerd {
namespace {

using Region = CodeMaps::Region;

// Reused IDs can make a circle of parents.
constexpr size_t kMostAncestors = 64;

bool IsSameCode(const Region& a, const Region& b) {
  return a.inode == b.inode && a.device == b.device &&
         (a.inode == 0 || a.start - a.offset == b.start - b.offset);
}

void Insert(Region region, std::vector<Region>* regions) {
  const auto first = std::ranges::upper_bound(*regions, region.start, {}, &Region::end);
  const auto end = std::ranges::lower_bound(*regions, region.end, {}, &Region::start);
  // The kernel tells of a region again when it grows, or gets other rights.
  const auto is_same = [&](const Region& old) { return IsSameCode(old, region); };
  if (first < end && std::all_of(first, end, is_same)) region.since = first->since;

  std::vector<Region> pieces;
  if (first < end && first->start < region.start) pieces.emplace_back(*first).end = region.start;
  pieces.push_back(region);
  if (first < end && end[-1].end > region.end) {
    Region& rest = pieces.emplace_back(end[-1]);
    rest.offset += region.end - rest.start;
    rest.start = region.end;
  }
  regions->insert(regions->erase(first, end), pieces.begin(), pieces.end());
}

}  // namespace

CodeMaps::Program& CodeMaps::Current(int32_t pid) {
  std::vector<Program>& programs = processes_[pid];
  Program& program = programs.empty() ? programs.emplace_back() : programs.back();
  program.version = ++version_;
  return program;
}

void CodeMaps::Describe(int32_t pid, int32_t parent, const std::vector<MemoryMap>& maps) {
  Program& program = Current(pid);
  program.parent = parent;
  program.regions = std::make_shared<std::vector<Region>>();
  for (const MemoryMap& map : maps) {
    if (map.access.find('x') != std::string_view::npos) Map(0, pid, map);
  }
}

void CodeMaps::Map(uint64_t time, int32_t pid, const MemoryMap& map) {
  if (map.start >= map.end) return;
  Program& program = Current(pid);
  if (program.regions.use_count() > 1)
    program.regions = std::make_shared<std::vector<Region>>(*program.regions);
  std::shared_ptr<const std::string>& path = paths_[std::string(map.path)];
  if (!path) path = std::make_shared<std::string>(map.path);
  Insert({map.start, map.end, map.offset, map.device, map.inode, path, time},
         program.regions.get());
}

void CodeMaps::Fork(uint64_t time, int32_t parent, int32_t child) {
  Program program{.since = time, .born_at = time, .parent = parent, .version = ++version_};
  if (const Program* const parents = ProgramAt(parent, time)) program.regions = parents->regions;
  processes_[child].push_back(std::move(program));
  if (followed_.contains(parent)) {
    followed_.insert(child);
  } else {
    followed_.erase(child);
  }
}

void CodeMaps::Exec(uint64_t time, int32_t pid) {
  const Program& before = Current(pid);
  processes_[pid].push_back(
      {.since = time, .born_at = before.born_at, .parent = before.parent, .version = ++version_});
}

const CodeMaps::Program* CodeMaps::ProgramAt(int32_t pid, uint64_t time) const {
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return nullptr;
  const auto after = std::ranges::upper_bound(found->second, time, {}, &Program::since);
  return after == found->second.begin() ? nullptr : &after[-1];
}

std::vector<int32_t> CodeMaps::AncestryOf(int32_t pid) const {
  std::vector<int32_t> pids;
  while (pid != 0 && pids.size() < kMostAncestors) {
    pids.push_back(pid);
    const Program* const program = ProgramAt(pid, UINT64_MAX);
    pid = program == nullptr ? 0 : program->parent;
  }
  return pids;
}

unwinder::Request CodeMaps::RequestFor(int32_t pid, const Program& program) const {
  unwinder::Request request;
  for (const int32_t relative : AncestryOf(pid)) request.add_pid(relative);
  for (const Region& region : *program.regions) {
    unwinder::Region* const added = request.add_region();
    added->set_start(region.start);
    added->set_end(region.end);
    added->set_offset(region.offset);
    added->set_device(region.device);
    added->set_inode(region.inode);
    added->set_path(*region.path);
    added->set_since(region.since);
  }
  return request;
}

void CodeMaps::Follow(const std::vector<int32_t>& pids) {
  for (const auto& [pid, programs] : processes_) {
    const std::vector<int32_t> ancestry = AncestryOf(pid);
    if (std::ranges::find_first_of(ancestry, pids) != ancestry.end()) followed_.insert(pid);
  }
}

std::vector<int32_t> CodeMaps::ListProcesses() const {
  std::vector<int32_t> pids;
  pids.reserve(processes_.size());
  for (const auto& [pid, programs] : processes_) pids.push_back(pid);
  return pids;
}

void CodeMaps::Forget(int32_t pid, uint64_t time) {
  const Program* const latest = ProgramAt(pid, UINT64_MAX);
  if (latest == nullptr || latest->since > time) return;
  processes_.erase(pid);
  followed_.erase(pid);
}

void CodeMaps::ForgetEarlierPrograms(uint64_t time) {
  for (auto& [pid, programs] : processes_) {
    const auto after = std::ranges::upper_bound(programs, time, {}, &Program::since);
    if (after != programs.begin()) programs.erase(programs.begin(), after - 1);
  }
  std::erase_if(paths_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

}  // namespace tracerd
