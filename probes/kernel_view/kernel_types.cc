#include "probes/kernel_view/kernel_types.h"

#include <bpf/btf.h>

#include <optional>

#include "base/strings.h"
#include "probes/bpf/bpf_object.h"

namespace tracerd {
namespace {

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

}  // namespace

Result<KernelTypes> KernelTypes::Load() {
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

uint64_t KernelTypes::MaskOf(std::string_view enumeration, std::string_view bit) const {
  const btf_type* const type = btf__type_by_id(btf_.get(), IdOf(enumeration));
  for (uint32_t i = 0; btf_is_enum(type) && i < btf_vlen(type); ++i) {
    if (btf__name_by_offset(btf_.get(), btf_enum(type)[i].name_off) == bit)
      return uint64_t{1} << btf_enum(type)[i].val;
  }
  return 0;
}

}  // namespace tracerd
