#include "probes/kernel_view/kernel_types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <optional>
#include <vector>

#include "base/strings.h"

namespace tracerd {
namespace {

constexpr const char* kKernelTypes = "/sys/kernel/btf/vmlinux";

struct Member {
  uint32_t type = 0;
  KernelField field;
};

// It looks into the members that have no name, too.
std::optional<Member> FindMember(const btf* types, uint32_t id, std::string_view name) {
  const btf_type* const type = btf__type_by_id(types, btf__resolve_type(types, id));
  if (type == nullptr || !btf_is_composite(type)) return std::nullopt;
  for (uint32_t i = 0; i < btf_vlen(type); ++i) {
    const btf_member& member = btf_members(type)[i];
    const std::string_view its_name = btf__name_by_offset(types, member.name_off);
    std::optional<Member> found;
    if (its_name.empty()) found = FindMember(types, member.type, name);
    if (its_name == name) {
      const uint32_t bits = btf_member_bitfield_size(type, i);
      // An array at a structure's end has no size.
      const auto size = std::max<uint32_t>(btf__resolve_size(types, member.type), 1);
      found = {member.type, {.bits = bits != 0 ? bits : size * 8}};
    }
    if (!found) continue;
    found->field.first_bit += btf_member_bit_offset(type, i);
    return found;
  }
  return std::nullopt;
}

KernelField FollowPath(const btf* types, uint32_t id, std::string_view path) {
  KernelField field;
  for (const std::string_view name : Split(path, ".")) {
    const std::optional<Member> member = FindMember(types, id, name);
    if (!member) return {};
    id = member->type;
    field = {field.first_bit + member->field.first_bit, member->field.bits};
  }
  return field;
}

// Copies types with all that they contain, but not with what they point to.
class TypeCopier {
 public:
  TypeCopier(const btf* from, btf* to) : from_(from), to_(to) {}

  // Returns the copy's ID.
  int Copy(uint32_t id) {
    const int plain_id = btf__resolve_type(from_, id);
    if (const auto known = copies_.find(plain_id); known != copies_.end()) return known->second;
    const int copy = MakeCopy(btf__type_by_id(from_, plain_id));
    return copies_[plain_id] = copy;
  }

 private:
  int MakeCopy(const btf_type* type) {
    constexpr int kVoid = 0;
    if (btf_is_ptr(type)) return btf__add_ptr(to_, kVoid);
    if (btf_is_array(type)) {
      const struct btf_array& array = *btf_array(type);
      return btf__add_array(to_, Copy(array.index_type), Copy(array.type), array.nelems);
    }
    std::vector<int> members;
    for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); ++i)
      members.push_back(Copy(btf_members(type)[i].type));
    const int copy = btf__add_type(to_, from_, type);
    for (size_t i = 0; copy > 0 && i < members.size(); ++i)
      btf_members(btf__type_by_id(to_, copy))[i].type = members[i];
    return copy;
  }

  const btf* const from_;
  btf* const to_;
  std::unordered_map<int, int> copies_;
};

}  // namespace

Result<KernelTypes> KernelTypes::Load() {
  libbpf_set_print(nullptr);
  KernelTypes types;
  btf* const parsed = btf__parse_raw(kKernelTypes);
  if (parsed == nullptr) return ErrnoError("cannot read {}", kKernelTypes);
  types.btf_.reset(parsed, btf__free);
  for (uint32_t id = 1; id < btf__type_cnt(parsed); ++id) {
    const btf_type* const type = btf__type_by_id(parsed, id);
    // Drivers reuse names, and come later.
    if (btf_is_struct(type) || btf_is_enum(type))
      types.ids_.emplace(btf__name_by_offset(parsed, type->name_off), id);
  }
  return types;
}

uint32_t KernelTypes::IdOf(std::string_view name) const {
  const auto found = ids_.find(name);
  return found != ids_.end() ? found->second : 0;
}

KernelField KernelTypes::Find(std::string_view structure, std::string_view paths) const {
  for (const std::string_view path : Split(paths)) {
    const KernelField field = FollowPath(btf_.get(), IdOf(structure), path);
    if (field.exists()) return field;
  }
  return {};
}

uint64_t KernelTypes::SizeOf(std::string_view structure) const {
  return btf__type_by_id(btf_.get(), IdOf(structure))->size;
}

std::string KernelTypes::Extract(std::string_view structures) const {
  const std::unique_ptr<btf, void (*)(btf*)> few(btf__new_empty(), btf__free);
  btf__set_pointer_size(few.get(), sizeof(uint64_t));
  TypeCopier copier(btf_.get(), few.get());
  for (const std::string_view name : Split(structures)) {
    if (const uint32_t id = IdOf(name); id != 0) copier.Copy(id);
  }
  uint32_t size = 0;
  const auto* const bytes = static_cast<const char*>(btf__raw_data(few.get(), &size));
  return {bytes, size};
}

uint64_t KernelTypes::MaskOf(std::string_view enumeration, std::string_view bit) const {
  const btf_type* const type = btf__type_by_id(btf_.get(), IdOf(enumeration));
  for (uint32_t i = 0; btf_is_enum(type) && i < btf_vlen(type); ++i) {
    if (btf__name_by_offset(btf_.get(), btf_enum(type)[i].name_off) == bit)
      return uint64_t{1} << btf_enum(type)[i].val;
  }
  return 0;
}

}  // namespace tracerd
