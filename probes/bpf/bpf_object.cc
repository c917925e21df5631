#include "probes/bpf/bpf_object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "base/files.h"
#include "base/unique_fd.h"
#include "probes/kernel_view/kernel_layout.h"

namespace tracerd {
namespace {

// The map that holds the BpfState.
constexpr const char* kVariables = ".bss";

Status ExplainRefusal(int error_number) {
  if (error_number == EPERM) return Status("it takes CAP_BPF and CAP_PERFMON", EPERM);
  if (error_number == ENOSYS) return Error("this kernel has no BPF");
  return Error("this kernel refuses the program ({})", std::strerror(error_number));
}

Result<BpfLink> Own(bpf_link* link, std::string_view place) {
  if (link == nullptr) return ErrnoError("cannot attach to {}", place);
  return BpfLink(link, bpf_link__destroy);
}

}  // namespace

Result<std::shared_ptr<BpfObject>> BpfObject::Load(const Image& image) {
  if (sizeof(void*) != sizeof(uint64_t)) return Error("it takes a 64-bit tracerd");
  const Result<KernelLayout>& layout = FindKernelLayout();
  if (!layout.ok()) return layout.status();
  // libbpf takes types only from a file, and would parse all of the kernel's for each object.
  const UniqueFd types(memfd_create("tracerd-types", MFD_CLOEXEC));
  if (!types.valid()) return ErrnoError("cannot keep the kernel's types in a memfd");
  RETURN_IF_ERROR(
      WriteAll(types.get(), layout->types_for_programs, "the kernel's types to a memfd"));
  std::shared_ptr<BpfObject> loaded(new BpfObject);
  RETURN_IF_ERROR(loaded->Open(image, fmt::format("/proc/self/fd/{}", types.get())));
  return loaded;
}

Result<std::shared_ptr<BpfObject>> BpfObject::LoadToCall(std::string_view elf) {
  // A ring cannot be smaller.
  const uint32_t ring_size = getpagesize();
  return Load({.elf = elf, .map_sizes = {{"ring", ring_size}}});
}

Status BpfObject::Open(const Image& image, const std::string& types_path) {
  bpf_object_open_opts options{};
  options.sz = sizeof(options);
  options.object_name = "tracerd";
  options.btf_custom_path = types_path.c_str();
  object_ = bpf_object__open_mem(image.elf.data(), image.elf.size(), &options);
  if (object_ == nullptr) return ErrnoError("cannot open the program");
  if (!image.constants.empty() &&
      bpf_map__set_initial_value(bpf_object__find_map_by_name(object_, ".rodata"),
                                 image.constants.data(), image.constants.size()) != 0)
    return ErrnoError("cannot set the program's constants");
  for (const auto& [name, size] : image.map_sizes)
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object_, name.c_str()), size);
  for (const std::string& name : image.omitted_programs)
    bpf_program__set_autoload(bpf_object__find_program_by_name(object_, name.c_str()), false);
  if (bpf_object__load(object_) != 0) return ExplainRefusal(errno);

  const auto deliver = [](void* self, void* bytes, size_t size) {
    (*static_cast<BpfObject*>(self)->on_message_)({static_cast<const char*>(bytes), size});
    return 0;
  };
  ring_ =
      ring_buffer__new(bpf_object__find_map_fd_by_name(object_, "ring"), deliver, this, nullptr);
  if (ring_ == nullptr) return ErrnoError("cannot map the program's ring");
  ASSIGN_OR_RETURN(variables_, MapValue(kVariables, sizeof(BpfState)));
  return Attach();
}

Result<Mapping> BpfObject::MapValue(const char* map_name, size_t size) const {
  return Mapping::Create(size, PROT_READ | PROT_WRITE, MAP_SHARED,
                         bpf_object__find_map_fd_by_name(object_, map_name),
                         "the program's variables");
}

BpfObject::~BpfObject() {
  Detach();
  ring_buffer__free(ring_);
  bpf_object__close(object_);
}

Status BpfObject::Attach() {
  for (bpf_program* program = bpf_object__next_program(object_, nullptr); program != nullptr;
       program = bpf_object__next_program(object_, program)) {
    const char* const section = bpf_program__section_name(program);
    const bool is_iterator = bpf_program__expected_attach_type(program) == BPF_TRACE_ITER;
    if (std::strchr(section, '/') == nullptr || is_iterator || !bpf_program__autoload(program))
      continue;
    ASSIGN_OR_RETURN(BpfLink link, Own(bpf_program__attach(program), section));
    links_.push_back(std::move(link));
  }
  return {};
}

Result<BpfLink> BpfObject::AttachTracepoint(const char* program, const char* tracepoint) const {
  return Own(bpf_program__attach_raw_tracepoint(bpf_object__find_program_by_name(object_, program),
                                                tracepoint),
             tracepoint);
}

Status BpfObject::AddTracepoint(const char* program, const char* tracepoint) {
  ASSIGN_OR_RETURN(BpfLink link, AttachTracepoint(program, tracepoint));
  links_.push_back(std::move(link));
  return {};
}

Status BpfObject::AddKprobe(const char* program, const char* function) {
  ASSIGN_OR_RETURN(BpfLink link, AttachKprobe(program, function));
  links_.push_back(std::move(link));
  return {};
}

Result<BpfLink> BpfObject::AttachUprobe(const char* program, const Uprobe& uprobe) const {
  return Own(bpf_program__attach_uprobe(bpf_object__find_program_by_name(object_, program),
                                        /*retprobe=*/false, uprobe.pid, uprobe.path.c_str(),
                                        uprobe.offset),
             "an allocator");
}

Result<BpfLink> BpfObject::AttachKprobe(const char* program, const char* function) const {
  return Own(bpf_program__attach_kprobe(bpf_object__find_program_by_name(object_, program),
                                        /*retprobe=*/false, function),
             function);
}

uint32_t BpfObject::Call(const char* program, std::array<uint64_t, 2> arguments) const {
  bpf_test_run_opts options{};
  options.sz = sizeof(options);
  options.ctx_in = arguments.data();
  options.ctx_size_in = sizeof(arguments);
  const int fd = bpf_program__fd(bpf_object__find_program_by_name(object_, program));
  return bpf_prog_test_run_opts(fd, &options) == 0 ? options.retval : 0;
}

Result<std::string> BpfObject::Iterate(const char* program) const {
  ASSIGN_OR_RETURN(
      const BpfLink link,
      Own(bpf_program__attach(bpf_object__find_program_by_name(object_, program)), "an iterator"));
  const UniqueFd output(bpf_iter_create(bpf_link__fd(link.get())));
  if (!output.valid()) return ErrnoError("cannot start an iterator");
  return ReadToEnd(output.get(), "an iterator");
}

Status BpfObject::Put(const char* map_name, std::string_view key, std::string_view value) {
  if (bpf_map__update_elem(bpf_object__find_map_by_name(object_, map_name), key.data(), key.size(),
                           value.data(), value.size(), BPF_ANY) != 0)
    return ErrnoError("cannot add to the BPF map {}", map_name);
  return {};
}

std::string BpfObject::Find(const char* map_name, std::string_view key) const {
  const bpf_map* const map = bpf_object__find_map_by_name(object_, map_name);
  std::string value(bpf_map__value_size(map), '\0');
  const int error =
      bpf_map__lookup_elem(map, key.data(), key.size(), value.data(), value.size(), 0);
  return error == 0 ? value : "";
}

void BpfObject::Erase(const char* map_name, std::string_view key) {
  bpf_map__delete_elem(bpf_object__find_map_by_name(object_, map_name), key.data(), key.size(), 0);
}

// In the order of the file, which has what begins a thing before what ends it.
void BpfObject::Detach() {
  for (BpfLink& link : std::exchange(links_, {})) link.reset();
}

int BpfObject::wake_fd() const { return ring_buffer__epoll_fd(ring_); }

void BpfObject::ReadRing(const OnMessage& on_message) {
  on_message_ = &on_message;
  ring_buffer__consume(ring_);
  on_message_ = nullptr;
}

void BpfObject::TakeValues(const char* map_name, const OnMessage& on_value) {
  constexpr uint32_t kBatch = 64;
  const bpf_map* const map = bpf_object__find_map_by_name(object_, map_name);
  const size_t value_size = bpf_map__value_size(map);
  uint64_t keys[kBatch];
  std::string values(kBatch * value_size, '\0');
  uint32_t bucket = 0;
  for (bool has_more = true; has_more;) {
    uint32_t count = kBatch;
    // The last batch comes with ENOENT.
    has_more = bpf_map_lookup_and_delete_batch(bpf_map__fd(map), &bucket, &bucket, keys,
                                               values.data(), &count, nullptr) == 0;
    if (!has_more && errno != ENOENT) return;
    for (uint32_t i = 0; i < count; ++i)
      on_value(std::string_view(values).substr(i * value_size, value_size));
  }
}

uint64_t BpfObject::TakeLosses() {
  const uint64_t lost = state().lost;
  return lost - std::exchange(losses_taken_, lost);
}

}  // namespace tracerd
