#include "analysis/report/memory/owner_text.h"

#include <fmt/format.h>

#include <utility>

#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {

std::string_view CategoryInWords(std::string_view category) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"anon", "anonymous memory"},
      {"page_cache", "cached files"},
      {"shmem", "shared memory"},
      {"swap_cache", "swap cache"},
      {"zram", "compressed memory in zram"},
      {"zswap", "compressed memory in zswap"},
      {"slab_reclaimable", "reclaimable kernel memory"},
      {"slab_unreclaimable", "kernel memory"},
      {"page_tables", "page tables"},
      {"kernel_stacks", "kernel stacks"},
      {"vmalloc", "kernel memory from vmalloc"},
      {"percpu", "per-CPU kernel memory"},
      {"hugetlb", "huge pages"},
      {"sockets", "TCP socket buffers"},
      {"dmabuf", "DMA-BUFs"},
      {"gpu", "GPU memory"},
      {"tracer", "tracerd's rings"},
      {"unaccounted", "kernel memory that meminfo does not list"},
  };
  for (const auto& [name, words] : kWords) {
    if (name == category) return words;
  }
  return category;
}

std::string DescribeThing(const ResultRow& owner) {
  std::string name = owner.Text("name");
  const std::string kind = owner.Text("kind");
  if (kind == "tmpfs file") return name + " on tmpfs";
  if (kind == "deleted file") return fmt::format("the deleted file {} on tmpfs", name);
  if (kind == "tmpfs directory") return fmt::format("files below {} on tmpfs", name);
  if (kind == "memfd") return fmt::format("the memfd `{}`", name);
  if (kind == "System V segment") return "the System V segment " + name;
  return name;
}

std::string DescribeTaker(const ResultRow& owner) {
  if (owner.Number("processes") > 1) {
    return fmt::format("{} of {}", FormatCount(owner.Number("processes"), "process", "processes"),
                       owner.Text("process"));
  }
  if (owner.IsNull("pid")) return "";
  return ShowProcess(owner) + (owner.Number("has_exited") != 0 ? ", which has exited" : "");
}

std::string ListInWords(std::vector<std::string> parts) {
  if (parts.size() < 2) return Join(parts, "");
  const std::string last = std::move(parts.back());
  parts.pop_back();
  const std::string others = Join(parts, ", ");
  const bool has_commas = (others + last).find(',') != std::string::npos;
  return others + (has_commas ? ", and " : " and ") + last;
}

}  // namespace tracerd
