#include "probes/kernel_view/kernel_names.h"

#include <algorithm>

#include "base/strings.h"

namespace tracerd {

extern const std::string_view kKernelNamesElf;

namespace {

KernelFrame ParseFrame(std::string_view text) {
  const size_t name_size = text.find('+');
  if (name_size == std::string_view::npos) return {};
  const std::vector<std::string_view> rest = Split(text.substr(name_size), " []");
  return {WithoutCopyMark(text.substr(0, name_size)), rest.size() > 1 ? rest[1] : ""};
}

}  // namespace

Result<std::shared_ptr<KernelNamer>> KernelNamer::Open() {
  ASSIGN_OR_RETURN(std::shared_ptr<BpfObject> program, BpfObject::LoadToCall(kKernelNamesElf));
  ASSIGN_OR_RETURN(Mapping names, program->MapValue("names", sizeof(KernelNames)));
  return std::make_shared<KernelNamer>(std::move(program), std::move(names));
}

std::vector<KernelFrame> KernelNamer::Name(std::span<const uint64_t> stack) {
  KernelNames& call = *reinterpret_cast<KernelNames*>(names_.data());
  stack = stack.first(std::min<size_t>(stack.size(), kPageMessageFrames));
  std::ranges::copy(stack, call.addresses);
  std::vector<KernelFrame> frames(stack.size());
  if (program_->Call("NameAddresses", {stack.size()}) == 0) return frames;
  for (size_t i = 0; i < frames.size(); ++i) frames[i] = ParseFrame(call.names[i]);
  DropMachinery(&frames);
  return frames;
}

}  // namespace tracerd
