// Finds out, with no event for it, when a sampled page is given back. Pure.
//
// The kernel tells only of allocations. So the frames that hold samples are looked at in turn, a
// few hundred at a time, and more for as long as many turn out to have gone. A user's page is known
// by its place in a file or an address space. One of the kernel's is known by its kind alone.
//
// A user's page that has left its frame may only have been moved. That is believed while the kernel
// says that it has moved pages, and of no more samples than its count can explain.

#ifndef TRACERD_PROBES_MEMORY_HELD_FRAMES_H_
#define TRACERD_PROBES_MEMORY_HELD_FRAMES_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "probes/memory/page_events.h"

namespace tracerd {

// What a `struct page` says, or its folio's.
struct PageState {
  bool is_in_use = false;
  // These two mean something only for a movable page. The place is that of this very frame.
  PagePlace place;
  uint8_t use = 0;
  // Zero for a page of no special type, such as a slab's or a page table's.
  uint8_t type = 0;
  bool is_charged = false;
  // It is on one of the kernel's lists of users' pages.
  bool is_listed = false;
};

class HeldFrames {
 public:
  struct Kernel {
    uint64_t page_struct_size = 0;
    // From the addresses of their structures.
    std::function<std::vector<PageState>(std::span<const uint64_t> pages)> read_pages;
    // Since it booted.
    std::function<uint64_t()> count_moved_pages;
    // False if there is certainly none.
    std::function<bool(const PagePlace&)> may_have_page;
  };

  // `stride` is in pages.
  HeldFrames(Kernel kernel, uint64_t stride);

  // Takes the allocations and kills since the last call, and releases for the frames that were
  // passed over. Returns those that matter, with the releases and moves that it has found, which
  // precede `now` unless a kill does not.
  std::vector<PageEvent> Update(std::vector<PageEvent> news, uint64_t now, CheckDepth depth);

 private:
  struct Sample {
    // A kernel's block is judged by its first page, since the others may look free.
    uint64_t page = 0;
    PagePlace place;
    uint64_t allocated_at = 0;
    uint64_t seen_at = 0;
    // The rest is for the kernel's pages, as they were first seen.
    uint64_t mapping_word = 0;
    uint8_t order = 0;
    uint8_t type = 0;
    bool is_charged = false;
  };

  // Each kind has its own turns, so that a large cache does not delay the others.
  struct Kind {
    size_t checks_in_turn;
    // By frame.
    std::unordered_map<uint64_t, Sample> samples;
    size_t next_bucket = 0;
  };

  struct Departure {
    PageEvent event;
    Sample sample;
    // If the page had gone before its allocation was told of.
    std::optional<PageEvent> untold;
  };

  Kind& KindOf(uint8_t use);
  void AddNews(std::vector<PageEvent> news);
  void Add(PageEvent event, const PageState& state, std::optional<uint64_t> reused_at);
  void Hold(const PageEvent& event, const PageState& state);
  void Vacate(const PageEvent& event);
  void Depart(Kind* kind, uint64_t frame, uint64_t time);
  void CheckInTurn(Kind* kind, CheckDepth depth);
  // Returns how many have gone.
  size_t Check(Kind* kind, std::span<const uint64_t> frames);
  static bool IsStillThere(const Sample& sample, const PageState& state);
  void CountMoves();
  void FindMoves();

  const Kernel kernel_;
  const uint64_t stride_;
  // The kernel's, shared memory, heaps and cached files. Findings rest on the first two.
  std::array<Kind, 4> kinds_ = {Kind{.checks_in_turn = 512}, Kind{.checks_in_turn = 512},
                                Kind{.checks_in_turn = 128}, Kind{.checks_in_turn = 128}};
  uint64_t kill_time_ = 0;

  uint64_t moved_pages_;
  uint64_t counted_at_ = 0;
  uint64_t moved_until_ = 0;
  // In samples.
  double moves_to_explain_ = 0;

  // These three are of the update that is under way.
  uint64_t now_ = 0;
  std::vector<PageEvent> told_;
  std::vector<Departure> departures_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_HELD_FRAMES_H_
