#include "probes/memory/page_events.h"

#include <algorithm>

namespace tracerd {
namespace {

constexpr size_t kMaxFrames = 24;
constexpr size_t kMaxUnusedStacks = 2048;
// A task, a soft interrupt, a hard one and one that cannot be masked.
constexpr size_t kMaxNesting = 4;
// In common_flags.
constexpr uint64_t kInHardInterrupt = 0x08;
constexpr uint64_t kInSoftInterrupt = 0x10;

}  // namespace

void PageEvents::AddRecord(uint32_t cpu, uint64_t time, std::string_view record) {
  const uint64_t type = LoadInteger(record.substr(0, sizeof(uint16_t)), false);
  std::vector<size_t>& awaiting = awaiting_stack_[cpu];
  if (type == formats_.stack.id) {
    if (awaiting.empty()) return;
    PageEvent& event = waiting_[awaiting.back()];
    awaiting.pop_back();
    if (event.kind != PageEvent::Kind::kRelease) event.key.stack = StackIn(record);
    return;
  }

  PageEvent event{.time = time};
  if (type == formats_.allocation.id) {
    const RecordFields fields(formats_.allocation, record);
    event.frame = fields.Integer("pfn");
    event.order = fields.Integer("order");
    event.key.mobility = fields.Integer("migratetype");
    if ((fields.Integer("common_flags") & (kInHardInterrupt | kInSoftInterrupt)) == 0)
      event.key.tid = static_cast<int32_t>(fields.Integer("common_pid"));
  } else if (type == formats_.release.id) {
    const RecordFields fields(formats_.release, record);
    event.kind = PageEvent::Kind::kRelease;
    event.frame = fields.Integer("pfn");
    event.order = fields.Integer("order");
  } else if (type == formats_.oom_kill.id) {
    event.kind = PageEvent::Kind::kOomKill;
  } else {
    return;
  }
  if (awaiting.size() == kMaxNesting) awaiting.erase(awaiting.begin());
  awaiting.push_back(waiting_.size());
  waiting_.push_back(std::move(event));
}

std::shared_ptr<KernelStack> PageEvents::StackIn(std::string_view record) {
  // The format says that there are eight frames, but the record has as many as `size` says.
  const FieldFormat* const callers = formats_.stack.FindField("caller");
  if (callers == nullptr || callers->offset > record.size()) return nullptr;
  const size_t long_size = formats_.long_size;
  const size_t frames =
      std::min<uint64_t>({RecordFields(formats_.stack, record).Integer("size"), kMaxFrames,
                          (record.size() - callers->offset) / long_size});
  return InternStack(record.substr(callers->offset, frames * long_size), long_size);
}

std::shared_ptr<KernelStack> PageEvents::InternStack(std::string_view addresses, size_t long_size) {
  std::shared_ptr<KernelStack>& stack = stacks_[std::string(addresses)];
  if (stack) return stack;
  stack = std::make_shared<KernelStack>();
  for (size_t at = 0; at < addresses.size(); at += long_size)
    stack->addresses.push_back(LoadInteger(addresses.substr(at, long_size), false));
  return stack;
}

std::vector<PageEvent> PageEvents::TakeBefore(uint64_t time) {
  std::vector<PageEvent> taken;
  std::vector<PageEvent> later;
  // From a place in `waiting_` to one in `later`.
  std::map<size_t, size_t> moved;
  for (size_t place = 0; place < waiting_.size(); ++place) {
    const bool is_later = waiting_[place].time >= time;
    if (is_later) moved[place] = later.size();
    (is_later ? later : taken).push_back(std::move(waiting_[place]));
  }
  waiting_ = std::move(later);
  for (auto& [cpu, awaiting] : awaiting_stack_) {
    std::erase_if(awaiting, [&](size_t place) { return !moved.contains(place); });
    for (size_t& place : awaiting) place = moved[place];
  }
  std::ranges::stable_sort(taken, {}, &PageEvent::time);
  return taken;
}

void PageEvents::DropUnusedStacks(const std::function<void(int32_t id)>& forget) {
  const auto is_unused = [](const auto& entry) { return entry.second.use_count() == 1; };
  std::erase_if(stacks_,
                [&](const auto& entry) { return is_unused(entry) && entry.second->id == 0; });
  if (static_cast<size_t>(std::ranges::count_if(stacks_, is_unused)) <= kMaxUnusedStacks) return;
  std::erase_if(stacks_, [&](const auto& entry) {
    if (is_unused(entry)) forget(entry.second->id);
    return is_unused(entry);
  });
}

}  // namespace tracerd
