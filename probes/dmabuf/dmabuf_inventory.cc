#include "probes/dmabuf/dmabuf_inventory.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "probes/procfs/memory_maps.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// Before Linux 5.3 they are "anon_inode:dmabuf" and share one inode, which tells nothing.
constexpr std::string_view kPathPrefix = "/dmabuf:";

bool AddFromSysfs(const Procfs& proc, DmaBufInventory* inventory) {
  const std::string directory = proc.PathOf("/sys/kernel/dmabuf/buffers/");
  const auto inodes = ListDirectory(directory);
  if (!inodes.ok()) return false;
  for (const std::string& inode : *inodes) {
    const Result<std::string> text = ReadFile(directory + inode + "/size");
    if (text.status().error_number() == EACCES) return false;
    const int64_t size = text.ok() ? LeadingNumber(*text) : 0;
    if (size == 0) continue;
    DmaBufInventory::Buffer& buffer = inventory->buffers[LeadingNumber(inode)];
    buffer.size = size;
    buffer.exporter = Trim(ReadFile(directory + inode + "/exporter_name").value_or(""));
  }
  return true;
}

bool AddFromDebugfs(const Procfs& proc, DmaBufInventory* inventory) {
  const auto text = ReadFile(proc.PathOf("/sys/kernel/debug/dma_buf/bufinfo"));
  if (!text.ok() || text->find("\tino") == std::string::npos) return false;
  for (const std::string_view line : Split(*text, "\n")) {
    // size, flags, mode, count, exp_name, ino, name
    const std::vector<std::string_view> columns = Split(line, "\t");
    if (columns.size() < 6 || LeadingNumber(line) == 0) continue;
    DmaBufInventory::Buffer& buffer = inventory->buffers[LeadingNumber(columns[5])];
    buffer.size = LeadingNumber(line);
    buffer.exporter = columns[4];
  }
  return true;
}

bool AddFromKernel(const Procfs& proc, DmaBufInventory* inventory) {
  return AddFromSysfs(proc, inventory) || AddFromDebugfs(proc, inventory);
}

void AddDescriptors(const Procfs& proc, int32_t pid, DmaBufInventory* inventory) {
  const std::string directory = proc.PathOfTaskFile(pid, "fd/");
  for (const std::string& fd : ListDirectory(directory).value_or({})) {
    const std::string path = directory + fd;
    char target[kPathPrefix.size()] = {};
    struct stat file {};
    if (readlink(path.c_str(), target, sizeof(target)) < 0 ||
        std::string_view(target, sizeof(target)) != kPathPrefix)
      continue;
    // Any file can have such a name, even one whose server would never answer a stat.
    const std::string info = proc.ReadTaskFile(pid, "fdinfo/" + fd);
    const std::string_view exporter = ValueOf(info, "exp_name");
    if (exporter.empty() || stat(path.c_str(), &file) != 0) continue;
    DmaBufInventory::Buffer& buffer = inventory->buffers[file.st_ino];
    buffer.size = file.st_size;
    if (buffer.exporter.empty()) buffer.exporter = exporter;
    ++buffer.holders[pid].descriptors;
  }
}

void AddMappings(const Procfs& proc, int32_t pid, DmaBufInventory* inventory) {
  const std::string maps = proc.ReadMaps(pid);
  if (maps.find(kPathPrefix) == std::string::npos) return;
  for (const MemoryMap& map : ParseMemoryMaps(maps)) {
    if (!map.path.starts_with(kPathPrefix)) continue;
    DmaBufInventory::Buffer& buffer = inventory->buffers[map.inode];
    buffer.size = std::max(buffer.size, map.end - map.start);
    ++buffer.holders[pid].mappings;
  }
}

}  // namespace

bool CanListAllDmaBufs(const Procfs& proc) {
  DmaBufInventory unused;
  return AddFromKernel(proc, &unused);
}

DmaBufInventory TakeDmaBufInventory(const Procfs& proc) {
  DmaBufInventory inventory;
  inventory.timestamp = BootNanos();
  inventory.is_complete = AddFromKernel(proc, &inventory);
  if (inventory.is_complete && inventory.buffers.empty()) return inventory;
  for (const int32_t pid : proc.ListProcesses()) {
    AddDescriptors(proc, pid, &inventory);
    AddMappings(proc, pid, &inventory);
  }
  return inventory;
}

WireWriter DmaBufInventory::Encode() const {
  namespace field = fields::DmaBufInventory;
  WireWriter out;
  const auto encode_buffer = [&](uint64_t inode, const Buffer& buffer) {
    out.Integer(field::Buffer::kInode, inode);
    out.Integer(field::Buffer::kSize, buffer.size);
    out.Bytes(field::Buffer::kExporter, buffer.exporter);
    for (const auto& holder : buffer.holders) {
      out.Message(field::Buffer::kHolder, [&] {
        out.Integer(field::Holder::kPid, holder.first);
        out.Integer(field::Holder::kDescriptors, holder.second.descriptors);
        out.Integer(field::Holder::kMappings, holder.second.mappings);
      });
    }
  };
  out.Integer(fields::TracePacket::kTimestamp, timestamp);
  out.Message(fields::TracePacket::kTracerd, [&] {
    out.Message(fields::TracerdPacket::kDmabufInventory, [&] {
      for (const auto& buffer : buffers)
        out.Message(field::kBuffer, [&] { encode_buffer(buffer.first, buffer.second); });
      out.Integer(field::kComplete, is_complete);
    });
  });
  return out;
}

}  // namespace tracerd
