// One of the embedded BPF objects, loaded into the kernel.
//
// Nothing is pinned. Its programs and maps last only as long as their descriptors, so they go away
// with the process however that ends.

#ifndef TRACERD_PROBES_BPF_BPF_OBJECT_H_
#define TRACERD_PROBES_BPF_BPF_OBJECT_H_

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapping.h"
#include "base/status.h"
#include "probes/bpf/messages.h"

struct bpf_link;
struct bpf_object;
struct ring_buffer;

namespace tracerd {

template <typename Message>
std::string_view BytesOf(const Message& message) {
  return {reinterpret_cast<const char*>(&message), sizeof(message)};
}

// A shorter message leaves the rest zero.
template <typename Message>
Message MessageFrom(std::string_view bytes) {
  Message message{};
  bytes.copy(reinterpret_cast<char*>(&message), sizeof(message));
  return message;
}

// A program stays attached while this lasts. Letting go takes tens of milliseconds.
using BpfLink = std::shared_ptr<bpf_link>;

class BpfObject {
 public:
  using OnMessage = std::function<void(std::string_view bytes)>;

  struct Image {
    std::string_view elf;
    // The value of the object's `constants`, if it has any.
    std::string constants;
    // By name, for those maps whose size depends on the machine.
    std::map<std::string, uint32_t> map_sizes;
    // Those that this kernel has no place for, or no need of.
    std::vector<std::string> omitted_programs;
  };

  // These two are jobs for a worker. The error says what stands in the way. The second is for a
  // program that is only called, and sends no messages.
  static Result<std::shared_ptr<BpfObject>> Load(const Image& image);
  static Result<std::shared_ptr<BpfObject>> LoadToCall(std::string_view elf);

  BpfObject(const BpfObject&) = delete;
  BpfObject& operator=(const BpfObject&) = delete;
  ~BpfObject();

  // Until then, the programs whose sections name a place are attached, and do nothing.
  void Start() { state().has_started = 1; }
  void Stop() { state().has_started = 0; }
  void Detach();
  // For places that only some kernels have. They last as those that sections name. A worker's jobs.
  Status AddTracepoint(const char* program, const char* tracepoint);
  Status AddKprobe(const char* program, const char* function);

  // These are for the other programs. Any thread may call them.
  struct Uprobe {
    int32_t pid = 0;
    std::string path;
    uint64_t offset = 0;
  };
  Result<BpfLink> AttachUprobe(const char* program, const Uprobe& uprobe) const;
  Result<BpfLink> AttachTracepoint(const char* program, const char* tracepoint) const;
  Result<BpfLink> AttachKprobe(const char* program, const char* function) const;
  // Runs a program once. A failure gives zero.
  uint32_t Call(const char* program, std::array<uint64_t, 2> arguments) const;
  // Runs an iterator to its end, and returns all that it wrote.
  Result<std::string> Iterate(const char* program) const;

  // Keys and values are the bytes of the map's types.
  Status Put(const char* map_name, std::string_view key, std::string_view value);
  // Empty if it is not there.
  std::string Find(const char* map_name, std::string_view key) const;
  void Erase(const char* map_name, std::string_view key);
  // The only value of an array that may be mapped.
  Result<Mapping> MapValue(const char* map_name, size_t size) const;
  void IgnoreProcess(int32_t pid) { state().ignored_pid = pid; }
  void SetBlockInterval(uint64_t size) { state().block_interval = size; }

  // Readable when the ring is filling up, and once after WakeAfter.
  int wake_fd() const;
  void WakeAfter(uint64_t events) { state().events_until_wakeup = events; }
  void ReadRing(const OnMessage& on_message);
  // Empties a hash map whose keys have at most eight bytes, and passes on its values.
  void TakeValues(const char* map_name, const OnMessage& on_value);
  // How many messages were lost since the last call.
  uint64_t TakeLosses();

 private:
  BpfObject() = default;
  Status Open(const Image& image, const std::string& types_path);
  Status Attach();
  volatile BpfState& state() const { return *reinterpret_cast<BpfState*>(variables_.data()); }

  bpf_object* object_ = nullptr;
  ring_buffer* ring_ = nullptr;
  Mapping variables_;
  std::vector<BpfLink> links_;
  // Set while the ring is read.
  const OnMessage* on_message_ = nullptr;
  uint64_t losses_taken_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_BPF_BPF_OBJECT_H_
