#include "probes/stacks/held_memory.h"

#include <cmath>

#include "base/clock.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace profile = fields::ProfilePacket;

constexpr uint64_t kFirstMoments = 100 * kNanosPerMilli;
constexpr size_t kMostUnnamedBytes = 16 << 20;
constexpr size_t kMostSites = 20'000;

ChangeWriter::MakePacket ProfilePackets(StackSource* stacks) {
  return [stacks](std::optional<uint64_t> time, WireWriter dumps) {
    if (time) dumps.Integer(profile::kIndex, stacks->NextProfileIndex());
    return ChangeWriter::InField(fields::TracePacket::kProfilePacket)(time, dumps);
  };
}

}  // namespace

HeldMemory::Amount HeldMemory::Amount::OfSample(uint64_t size, uint64_t weight) {
  // Its chance was size / weight.
  const double variance = static_cast<double>(weight) * static_cast<double>(weight - size);
  const uint64_t count = size == 0 ? 1 : (weight + size / 2) / size;
  return {static_cast<int64_t>(weight), static_cast<int64_t>(count), variance};
}

void HeldMemory::Amount::Add(const Amount& other, int times) {
  size += other.size * times;
  count += other.count * times;
  variance += other.variance * times;
}

HeldMemory::HeldMemory(const SourceContext& context, StackSource* stacks, uint64_t interval)
    : sink_(context.sink),
      stacks_(stacks),
      interval_(interval),
      changes_(sink_, context.settings.memory->buffer, StateTopic::kHeldSite,
               ProfilePackets(stacks)) {}

void HeldMemory::Hold(std::span<const BlockId> blocks, const Amount& amount, std::string_view heap,
                      uint64_t time, RawStack stack) {
  // Those that still wait are better named too soon than lost.
  if (unnamed_bytes_ > kMostUnnamedBytes) NameOlderThan(UINT64_MAX);
  unnamed_bytes_ += stack.size();
  const auto origin =
      unnamed_.emplace_back(std::make_shared<Origin>(Origin{heap, time, std::move(stack)}));
  for (const BlockId& block : blocks) {
    Release(block);
    blocks_[block] = {amount, origin};
    origin->held.Add(amount, 1);
  }
}

void HeldMemory::Release(BlockId block) {
  if (const auto found = blocks_.find(block); found != blocks_.end()) Release(found);
}

void HeldMemory::Rename(BlockId block, BlockId name) {
  auto held = blocks_.extract(block);
  if (!held) return;
  held.key() = name;
  blocks_.insert(std::move(held));
}

HeldMemory::Blocks::iterator HeldMemory::Release(Blocks::iterator block) {
  Origin& origin = *block->second.origin;
  origin.held.Add(block->second.amount, -1);
  if (origin.site != nullptr) {
    origin.site->held.Add(block->second.amount, -1);
    origin.site->has_changed = has_changes_ = true;
  } else if (origin.held.size == 0) {
    TakeStack(&origin);
  }
  return blocks_.erase(block);
}

RawStack HeldMemory::TakeStack(Origin* origin) {
  if (!origin->stack) return {};
  unnamed_bytes_ -= origin->stack->size();
  return *std::exchange(origin->stack, std::nullopt);
}

std::vector<uint64_t> HeldMemory::ReleaseOlder(int32_t pid, uint64_t time) {
  std::vector<uint64_t> places;
  for (auto block = blocks_.lower_bound({pid, 0});
       block != blocks_.end() && block->first.first == pid;) {
    const bool is_older = block->second.origin->time < time;
    if (is_older) places.push_back(block->first.second);
    block = is_older ? Release(block) : std::next(block);
  }
  return places;
}

std::vector<uint64_t> HeldMemory::Abandon(int32_t pid) {
  std::vector<uint64_t> places;
  for (auto block = blocks_.lower_bound({pid, 0});
       block != blocks_.end() && block->first.first == pid; block = blocks_.erase(block))
    places.push_back(block->first.second);
  return places;
}

void HeldMemory::ForgetProcess(int32_t pid) {
  Flush([this, pid] {
    // A new process has its ID already.
    const auto block = blocks_.lower_bound({pid, 0});
    if (block != blocks_.end() && block->first.first == pid) return;
    for (auto site = sites_.lower_bound({pid, {}, {}});
         site != sites_.end() && std::get<0>(site->first) == pid; site = sites_.erase(site))
      ForgetSite(site->second, BootNanos());
  });
}

void HeldMemory::Tick() {
  NameOlderThan(BootNanos() - kFirstMoments);
  WriteChanges();
}

void HeldMemory::Flush(const Callback& done) {
  NameOlderThan(UINT64_MAX);
  stacks_->WhenNamed([this, done] {
    WriteChanges();
    done();
  });
}

void HeldMemory::NameOlderThan(uint64_t time) {
  for (; !unnamed_.empty() && unnamed_.front()->time < time; unnamed_.pop_front()) {
    const std::shared_ptr<Origin> origin = unnamed_.front();
    if (origin->held.size == 0) continue;
    RawStack stack = TakeStack(origin.get());
    const int32_t pid = stack.pid;
    stacks_->Name({.stack = std::move(stack),
                   .is_wanted = [origin] { return origin->held.size != 0; },
                   .then = [this, origin, pid](
                               NamedStack named) { Settle(pid, std::move(named), origin.get()); }});
  }
}

void HeldMemory::Settle(int32_t pid, NamedStack named, Origin* origin) {
  if (origin->held.size == 0) return;
  if (named.frames.empty()) stacks_->table().AppendLabel(kNoStack, &named.frames);
  SiteKey key(pid, named.touched_heap.empty() ? origin->heap : named.touched_heap,
              std::move(named.frames));
  if (sites_.size() >= kMostSites && !sites_.contains(key)) {
    Frames& frames = std::get<Frames>(key);
    frames.clear();
    stacks_->table().AppendLabel(kOtherStacks, &frames);
    stacks_->Warn(
        fmt::format("Held memory reached the bound of {} stacks: later ones count together, as {}.",
                    FormatCount(kMostSites), kOtherStacks));
  }
  Site& site = sites_[std::move(key)];
  site.allocated.Add(origin->held, 1);
  site.held.Add(origin->held, 1);
  site.has_changed = has_changes_ = true;
  origin->site = &site;
}

void HeldMemory::WriteChanges() {
  if (!has_changes_) return;
  const uint64_t now = BootNanos();
  for (auto& [key, site] : sites_) {
    if (site.callstack == 0 && site.held.size == 0) site.has_changed = false;
    if (!site.has_changed) continue;
    if (site.callstack == 0) site.callstack = stacks_->table().Write(std::get<Frames>(key));
    // The sink is full, and this one is tried again next time.
    if (site.callstack == 0) continue;
    site.has_changed = false;
    if (site.held.size == 0) {
      changes_.End(site.callstack, now, Encode(key, site));
    } else {
      changes_.Set(site.callstack, now, Encode(key, site));
    }
  }
  changes_.Write();
  DropEmptySites();
  sink_->Publish();
}

void HeldMemory::DropEmptySites() {
  has_changes_ = changes_.has_waiting();
  std::erase_if(sites_, [this](const auto& entry) {
    const Site& site = entry.second;
    has_changes_ |= site.has_changed;
    const bool is_done =
        site.held.size == 0 && !site.has_changed && !changes_.is_waiting(site.callstack);
    if (is_done && site.callstack != 0) stacks_->table().Forget(site.callstack);
    return is_done;
  });
}

void HeldMemory::ForgetSite(const Site& site, uint64_t time) {
  if (site.callstack == 0) return;
  changes_.Withdraw(site.callstack, time);
  stacks_->table().Forget(site.callstack);
}

WireWriter HeldMemory::Encode(const SiteKey& key, const Site& site) const {
  namespace dump = profile::ProcessHeapSamples;
  namespace sample = profile::HeapSample;
  WireWriter out;
  out.Message(profile::kProcessDumps, [&] {
    out.Integer(dump::kPid, std::get<int32_t>(key));
    out.Bytes(dump::kHeapName, std::get<std::string_view>(key));
    out.Integer(dump::kTimestamp, ClockNanos(CLOCK_MONOTONIC_COARSE));
    out.Integer(dump::kSamplingIntervalBytes, interval_);
    out.Message(dump::kSamples, [&] {
      out.Integer(sample::kCallstackId, site.callstack);
      out.Integer(sample::kSelfAllocated, site.allocated.size);
      out.Integer(sample::kSelfFreed, site.allocated.size - site.held.size);
      out.Integer(sample::kAllocCount, site.allocated.count);
      out.Integer(sample::kFreeCount, site.allocated.count - site.held.count);
      out.Integer(sample::kError, std::llround(std::sqrt(std::max(site.held.variance, 0.0))));
    });
  });
  return out;
}

}  // namespace tracerd
