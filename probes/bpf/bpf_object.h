// One of the embedded BPF objects, loaded into the kernel.
//
// Nothing is pinned. Its programs and maps last only as long as their descriptors, so they go away
// with the process however that ends.

#ifndef TRACERD_PROBES_BPF_BPF_OBJECT_H_
#define TRACERD_PROBES_BPF_BPF_OBJECT_H_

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

class BpfObject {
 public:
  using OnMessage = std::function<void(std::string_view bytes)>;

  struct Image {
    std::string_view elf;
    // The value of the object's `constants`.
    std::string constants;
    // By name, for those maps whose size depends on the machine.
    std::map<std::string, uint32_t> map_sizes;
  };

  // It reads the kernel's BTF, so it is a job for a worker. The error says what stands in the way.
  static Result<std::shared_ptr<BpfObject>> Load(const Image& image);

  BpfObject(const BpfObject&) = delete;
  BpfObject& operator=(const BpfObject&) = delete;
  ~BpfObject();

  // Until then its programs are attached, and do nothing.
  void Start() { state().has_started = 1; }
  void Detach();

  // Readable when the ring is filling up, and once after WakeAfter.
  int wake_fd() const;
  void WakeAfter(uint64_t events) { state().events_until_wakeup = events; }
  void ReadRing(const OnMessage& on_message);
  // Empties a hash map whose keys have eight bytes, and passes on its values.
  void TakeValues(const char* map_name, const OnMessage& on_value);
  // How many messages were lost since the last call.
  uint64_t TakeLosses();

 private:
  BpfObject() = default;
  Status Open(const Image& image);
  Status Attach();
  volatile BpfState& state() const { return *reinterpret_cast<BpfState*>(variables_.data()); }

  bpf_object* object_ = nullptr;
  ring_buffer* ring_ = nullptr;
  Mapping variables_;
  std::vector<bpf_link*> links_;
  // Set while the ring is read.
  const OnMessage* on_message_ = nullptr;
  uint64_t losses_taken_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_BPF_BPF_OBJECT_H_
