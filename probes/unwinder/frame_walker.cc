#include "probes/unwinder/frame_walker.h"

#include <cstring>
#include <utility>

namespace tracerd {
namespace {

constexpr size_t kMostFrames = 256;
// libdw wants one, though no process is attached.
constexpr pid_t kAnyId = 1;

#ifdef __aarch64__
constexpr int kStackPointer = 31;
// A return address may be signed, in the bits above those that the kernel gives addresses.
constexpr uint64_t kAddressMasks[] = {(1ULL << 48) - 1, (1ULL << 47) - 1, (1ULL << 39) - 1};
#else
constexpr int kStackPointer = 7;
constexpr uint64_t kAddressMasks[] = {UINT64_MAX};
#endif

}  // namespace

FrameWalker::FrameWalker(MappedFiles* files) : files_(files) {
  static constexpr Dwfl_Thread_Callbacks kCallbacks = {
      .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
      .get_thread =
          [](Dwfl*, pid_t, void* self, void** thread) {
            *thread = self;
            return true;
          },
      .memory_read =
          [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
            return static_cast<FrameWalker*>(self)->ReadWord(address, word);
          },
      .set_initial_registers =
          [](Dwfl_Thread* thread, void* self) {
            return static_cast<FrameWalker*>(self)->SetRegisters(thread);
          }};
  // It takes the architecture from the first file, which is the vDSO.
  dwfl_attach_state(files->code().dwfl(), nullptr, kAnyId, &kCallbacks, this);
}

WalkedStack FrameWalker::Walk(const unwinder::Stack& stack) {
  if (stack.registers_size() <= kStackPointer) return {};
  stack_ = &stack;
  const auto add_frame = [](Dwfl_Frame* frame, void* self) -> int {
    return static_cast<FrameWalker*>(self)->AddFrame(frame) ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  const int result = dwfl_getthread_frames(files_->code().dwfl(), kAnyId, add_frame, this);
  // libdw takes a return address that it cannot read for the end of the stack.
  walked_.is_complete = result == 0 && !has_read_past_copy_;
  // The dynamic linker's first function does not say that it is the first.
  if (!walked_.frames.empty()) {
    const WalkedFrame& root = walked_.frames.back();
    walked_.is_complete |= root.file != nullptr && root.file->IsAtEntry(root.address);
  }
  return std::exchange(walked_, {});
}

uint64_t FrameWalker::Translate(uint64_t word) {
  for (const uint64_t mask : kAddressMasks) {
    const uint64_t address = word & mask;
    const unwinder::Region* const region = files_->RegionAt(address, stack_->time());
    if (region == nullptr) continue;
    const CodeFile* const file = files_->FileOf(*region);
    const uint64_t offset = address - region->start() + region->offset();
    const std::optional<uint64_t> in_file =
        file == nullptr ? std::nullopt : file->AddressOfOffset(offset);
    // The blame goes back to the file whose frame is being unwound.
    if (!walked_.frames.empty()) files_->FileOf(*walked_.frames.back().region);
    return in_file ? *in_file + file->bias() : address;
  }
  return word;
}

bool FrameWalker::ReadWord(uint64_t address, uint64_t* word) {
  const std::string& memory = stack_->memory();
  const uint64_t offset = address - stack_->registers(kStackPointer);
  if (offset >= memory.size() || memory.size() - offset < sizeof(*word)) {
    has_read_past_copy_ = true;
    return false;
  }
  std::memcpy(word, &memory[offset], sizeof(*word));
  // A page that could not be copied reads as zeros.
  has_read_past_copy_ |= *word == 0;
  *word = Translate(*word);
  return true;
}

bool FrameWalker::SetRegisters(Dwfl_Thread* thread) {
  std::vector<Dwarf_Word> registers;
  for (const uint64_t value : stack_->registers()) registers.push_back(Translate(value));
  dwfl_thread_state_register_pc(thread, Translate(stack_->pc()));
  return dwfl_thread_state_registers(thread, 0, registers.size(), registers.data());
}

bool FrameWalker::AddFrame(Dwfl_Frame* frame) {
  Dwarf_Addr pc = 0;
  if (walked_.frames.size() == kMostFrames || !dwfl_frame_pc(frame, &pc, nullptr)) return false;
  CodeFile* const file = files_->code().FileAt(pc);
  const unwinder::Region* const region =
      file != nullptr ? files_->RegionOf(file) : files_->RegionAt(pc, stack_->time());
  // Where there is no unwinding information, libdw tries the frame pointer, which may be none.
  // And another tracer's return probe hides the caller of its function.
  if (region == nullptr || (region->path() == "[uprobes]" && !walked_.frames.empty())) return false;
  files_->FileOf(*region);
  walked_.frames.push_back({region, file, file != nullptr ? pc - file->bias() : pc});
  has_read_past_copy_ = false;

  // This unwinds the frame, to see whether a signal has interrupted it.
  bool is_running = false;
  dwfl_frame_pc(frame, &pc, &is_running);
  const bool has_returned = walked_.frames.size() == 1 && stack_->has_returned();
  if (!is_running || has_returned) --walked_.frames.back().address;
  return true;
}

}  // namespace tracerd
