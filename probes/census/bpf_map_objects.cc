#include "probes/census/bpf_map_objects.h"

#include <bpf/bpf.h>

#include "base/unique_fd.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace place = fields::MemoryInventory::Place;

std::vector<ObjectStore> StoresOf(int64_t type) {
  // Compilers make one or another of these the caller.
  const ObjectStore areas{place::kInVmalloc, "*bpf* prealloc_* htab_* *_map_alloc"};
  const ObjectStore pages{place::kInOtherPages};
  if (type == BPF_MAP_TYPE_RINGBUF) return {pages};
  if (type == BPF_MAP_TYPE_PERCPU_HASH || type == BPF_MAP_TYPE_PERCPU_ARRAY ||
      type == BPF_MAP_TYPE_LRU_PERCPU_HASH)
    return {areas, {place::kInPercpu}};
  // Before Linux 6.4 a map tells how large it may become, so what no store has is not counted.
  return {areas, {place::kInSlab, "kmalloc-cg-*"}};
}

std::string NameOfOpenMap(const UniqueFd& map) {
  bpf_map_info info{};
  uint32_t size = sizeof(info);
  return map.valid() && bpf_obj_get_info_by_fd(map.get(), &info, &size) == 0 ? info.name : "";
}

}  // namespace

void BpfMapObjects::Add(const WalkedProcess& process) {
  for (const OpenDescriptor& descriptor : process.descriptors) {
    if (descriptor.target != "anon_inode:bpf-map") continue;
    const std::string info = process.ReadInfo(descriptor);
    const uint32_t id = LeadingNumber(ValueOf(info, "map_id"));
    if (seen_ids_.insert(id).second)
      AddMap(ObjectHolder::Of(process), ReadName(process.pid, descriptor, id), info);
  }
}

std::string BpfMapObjects::ReadName(int32_t pid, const OpenDescriptor& descriptor,
                                    uint32_t id) const {
  if (tasks_ == nullptr) return NameOfOpenMap(UniqueFd(bpf_map_get_fd_by_id(id)));
  KernelView* const kernel = tasks_->kernel();
  const uint64_t map = kernel->Read(tasks_->FindFile(pid, LeadingNumber(descriptor.number)),
                                    kernel->layout.file.object);
  const std::string name =
      kernel->ReadText(map + kernel->layout.bpf_map.name.offset(), BPF_OBJ_NAME_LEN);
  return name.substr(0, name.find('\0'));
}

void BpfMapObjects::Finish() {
  constexpr int kMostMaps = 10'000;
  uint32_t id = 0;
  for (int count = 0; count < kMostMaps && bpf_map_get_next_id(id, &id) == 0; ++count) {
    if (seen_ids_.contains(id)) continue;
    const UniqueFd map(bpf_map_get_fd_by_id(id));
    AddMap({}, NameOfOpenMap(map), proc_.Read(fmt::format("/proc/self/fdinfo/{}", map.get())));
  }
}

void BpfMapObjects::AddMap(const ObjectHolder& holder, const std::string& name,
                           const std::string& info) {
  const uint64_t size = LeadingNumber(ValueOf(info, "memlock"));
  objects_->Add(holder, {fields::MemoryInventory::Kind::kBpfMaps,
                         name.empty() ? "(unnamed)" : name,
                         1,
                         {{StoresOf(LeadingNumber(ValueOf(info, "map_type"))), size}}});
}

}  // namespace tracerd
