#include "probes/dmabuf/kernel_layout.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <cstring>
#include <memory>
#include <optional>

namespace tracerd {
namespace {

std::optional<uint32_t> FindMember(const btf* types, int type_id, const char* name) {
  const btf_type* type = type_id < 0 ? nullptr : btf__type_by_id(types, type_id);
  if (type == nullptr || !btf_is_composite(type)) return std::nullopt;
  for (uint32_t i = 0; i < btf_vlen(type); ++i) {
    const btf_member& member = btf_members(type)[i];
    const uint32_t offset = btf_member_bit_offset(type, i) / 8;
    if (std::strcmp(btf__name_by_offset(types, member.name_off), name) == 0) return offset;
    if (member.name_off != 0) continue;
    if (const auto inner = FindMember(types, static_cast<int>(member.type), name))
      return offset + *inner;
  }
  return std::nullopt;
}

}  // namespace

Result<DmaBufLayout> ReadDmaBufLayout() {
  libbpf_set_print(nullptr);
  const std::unique_ptr<btf, decltype(&btf__free)> types(btf__parse_raw("/sys/kernel/btf/vmlinux"),
                                                         btf__free);
  if (!types) return ErrnoError("cannot read the kernel's BTF");
  const auto offset_of = [&](const char* structure, const char* member) -> Result<uint32_t> {
    const auto offset = FindMember(
        types.get(), btf__find_by_name_kind(types.get(), structure, BTF_KIND_STRUCT), member);
    if (!offset) return Error("the kernel's BTF has no {}.{}", structure, member);
    return *offset;
  };
  DmaBufLayout layout;
  ASSIGN_OR_RETURN(layout.buffer_file, offset_of("dma_buf", "file"));
  ASSIGN_OR_RETURN(layout.buffer_exporter, offset_of("dma_buf", "exp_name"));
  ASSIGN_OR_RETURN(layout.file_inode, offset_of("file", "f_inode"));
  ASSIGN_OR_RETURN(layout.inode_number, offset_of("inode", "i_ino"));
  ASSIGN_OR_RETURN(layout.inode_size, offset_of("inode", "i_size"));
  return layout;
}

}  // namespace tracerd
