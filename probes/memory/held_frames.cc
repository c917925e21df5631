#include "probes/memory/held_frames.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/clock.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

using enum PageEvent::Kind;
namespace use = fields::PageOwner::Use;

// An anonymous page gets another `anon_vma` when a forked process comes to have it alone.
bool IsSamePage(const PagePlace& then, const PagePlace& now) {
  return then.index == now.index &&
         (then.mapping == now.mapping || (then.is_anonymous() && now.is_anonymous()));
}

}  // namespace

HeldFrames::HeldFrames(Kernel kernel, uint64_t stride)
    : kernel_(std::move(kernel)), stride_(stride), moved_pages_(kernel_.count_moved_pages()) {}

HeldFrames::Kind& HeldFrames::KindOf(uint8_t page_use) {
  if (page_use == 0) return kinds_[0];
  if (page_use == use::kShared) return kinds_[1];
  return page_use == use::kAnonymous ? kinds_[2] : kinds_[3];
}

std::vector<PageEvent> HeldFrames::Update(std::vector<PageEvent> news, uint64_t now,
                                          CheckDepth depth) {
  std::ranges::stable_sort(news, {}, &PageEvent::time);
  for (const PageEvent& event : news) {
    if (event.kind != kOomKill) continue;
    kill_time_ = event.time;
    told_.push_back(event);
  }
  std::erase_if(news, [](const PageEvent& event) { return event.kind == kOomKill; });
  // What is found gone after a kill is taken to have been there at the kill.
  now_ = std::max({now_, now - 1, kill_time_ + 1});

  AddNews(std::move(news));
  for (Kind& kind : kinds_) CheckInTurn(&kind, depth);
  FindMoves();
  for (Departure& departure : std::exchange(departures_, {})) {
    if (departure.untold) {
      const bool spans_kill = departure.untold->time < kill_time_;
      if (!spans_kill && departure.event.kind != kMove) continue;
      told_.push_back(*std::move(departure.untold));
    }
    told_.push_back(std::move(departure.event));
  }
  return std::exchange(told_, {});
}

void HeldFrames::AddNews(std::vector<PageEvent> news) {
  std::vector<uint64_t> pages(news.size());
  std::vector<std::optional<uint64_t>> reused_at(news.size());
  std::unordered_map<uint64_t, size_t> latest;
  for (size_t i = 0; i < news.size(); ++i) {
    pages[i] = news[i].page;
    const auto [earlier, is_first] = latest.try_emplace(news[i].frame, i);
    if (!is_first) reused_at[std::exchange(earlier->second, i)] = news[i].time;
  }
  const std::vector<PageState> states = kernel_.read_pages(pages);
  for (size_t i = 0; i < news.size(); ++i) {
    Vacate(news[i]);
    if (news[i].kind == kAllocation) Add(std::move(news[i]), states[i], reused_at[i]);
  }
}

void HeldFrames::Add(PageEvent event, const PageState& state, std::optional<uint64_t> reused_at) {
  const bool is_there = !reused_at && state.is_in_use &&
                        (!event.place.is_known() || IsSamePage(event.place, state.place));
  if (is_there && event.key.mobility == fields::PageOwner::Mobility::kMovable) {
    event.place = state.place;
    if (event.key.use != use::kWritten) event.key.use = state.use;
  }
  // Nothing tells what it was for.
  if (!event.place.is_known() && !event.key.stack) return;
  if (event.place.is_known())
    event.place.index += event.frame - event.page / kernel_.page_struct_size;
  if (is_there) {
    Hold(event, state);
    told_.push_back(std::move(event));
    return;
  }
  const PageEvent release{.time = reused_at ? *reused_at - 1 : std::max(now_, event.time + 1),
                          .frame = event.frame,
                          .order = event.order,
                          .kind = kRelease,
                          .place = event.place};
  const Sample sample{.allocated_at = event.time, .seen_at = event.time};
  departures_.push_back({release, sample, std::move(event)});
}

void HeldFrames::Hold(const PageEvent& event, const PageState& state) {
  const uint64_t first_frame = event.page / kernel_.page_struct_size;
  for (uint64_t offset = 0; offset < PagesIn(event.order); offset += stride_) {
    Sample& sample = KindOf(event.key.use).samples[event.frame + offset];
    sample = {.page = event.page, .allocated_at = event.time, .seen_at = now_};
    if (event.place.is_known()) {
      sample.page += (event.frame + offset - first_frame) * kernel_.page_struct_size;
      sample.place = {event.place.mapping, event.place.index + offset};
    } else {
      sample.mapping_word = state.place.mapping;
      sample.order = event.order;
      sample.type = state.type;
      sample.is_charged = state.is_charged;
    }
  }
}

// Whatever the block's frames held has gone, and with it the rest of a kernel's block.
void HeldFrames::Vacate(const PageEvent& event) {
  for (uint64_t offset = 0; offset < PagesIn(event.order); offset += stride_) {
    for (Kind& kind : kinds_) {
      const auto held = kind.samples.find(event.frame + offset);
      if (held == kind.samples.end()) continue;
      const uint64_t first = held->second.page / kernel_.page_struct_size;
      const uint64_t end = first + PagesIn(held->second.order);
      for (uint64_t frame = (first + stride_ - 1) / stride_ * stride_; frame < end;
           frame += stride_)
        Depart(&kind, frame, event.time - 1);
    }
  }
}

void HeldFrames::Depart(Kind* kind, uint64_t frame, uint64_t time) {
  const auto held = kind->samples.extract(frame);
  if (!held) return;
  const Sample& sample = held.mapped();
  departures_.push_back({{.time = std::max(time, sample.allocated_at + 1),
                          .frame = frame,
                          .kind = kRelease,
                          .place = sample.place},
                         sample});
}

// The table's buckets are in no order of frames, so each batch is a fair sample of them all.
void HeldFrames::CheckInTurn(Kind* kind, CheckDepth depth) {
  constexpr size_t kPartsGoneToGoOn = 16;
  constexpr size_t kMostBucketsForEach = 8;
  auto& samples = kind->samples;
  std::vector<uint64_t> frames;
  for (size_t buckets_left = samples.bucket_count(); buckets_left > 0 && !samples.empty();) {
    frames.clear();
    for (; buckets_left > 0 && frames.size() < kind->checks_in_turn; --buckets_left) {
      const size_t bucket = ++kind->next_bucket % samples.bucket_count();
      for (auto held = samples.begin(bucket); held != samples.end(bucket); ++held)
        frames.push_back(held->first);
    }
    const size_t gone = Check(kind, frames);
    if (depth == CheckDepth::kSome && gone * kPartsGoneToGoOn < frames.size()) break;
  }
  if (samples.bucket_count() > (samples.size() + kind->checks_in_turn) * kMostBucketsForEach)
    samples.rehash(0);
}

// A frame can be in another use with no event: after a pause, from the bulk allocator, or as the
// target of a move.
bool HeldFrames::IsStillThere(const Sample& sample, const PageState& state) {
  if (!state.is_in_use) return false;
  if (sample.place.is_known()) return IsSamePage(sample.place, state.place);
  const bool has_become_users = state.is_listed && state.place.mapping != sample.mapping_word;
  const bool has_lost_charge = sample.is_charged && !state.is_charged;
  return state.type == sample.type && !has_become_users && !has_lost_charge;
}

size_t HeldFrames::Check(Kind* kind, std::span<const uint64_t> frames) {
  std::vector<uint64_t> pages;
  for (const uint64_t frame : frames) pages.push_back(kind->samples.at(frame).page);
  const std::vector<PageState> states = kernel_.read_pages(pages);
  const size_t held_before = kind->samples.size();
  for (size_t i = 0; i < frames.size(); ++i) {
    Sample& sample = kind->samples.at(frames[i]);
    const PageState& state = states[i];
    if (!IsStillThere(sample, state)) {
      Depart(kind, frames[i], now_);
      continue;
    }
    sample.seen_at = now_;
    if (sample.place.is_known()) sample.place = state.place;
  }
  return held_before - kind->samples.size();
}

void HeldFrames::CountMoves() {
  // Room for the samples' error.
  constexpr double kSamplesForEachExpected = 2;
  // Most moved pages are older than the recording. A moved sample has had its turn in this time.
  constexpr double kFadingTime = 60 * kNanosPerSecond;
  const uint64_t elapsed = now_ - std::exchange(counted_at_, now_);
  moves_to_explain_ *= std::exp(-static_cast<double>(elapsed) / kFadingTime);
  const uint64_t moved = kernel_.count_moved_pages();
  if (moved <= moved_pages_) return;
  const auto pages = static_cast<double>(moved - std::exchange(moved_pages_, moved));
  moves_to_explain_ += pages / static_cast<double>(stride_) * kSamplesForEachExpected;
  moved_until_ = now_;
}

void HeldFrames::FindMoves() {
  constexpr uint64_t kLongestUncounted = 10 * kNanosPerSecond;
  std::vector<Departure*> with_places;
  for (Departure& departure : departures_) {
    if (departure.event.place.is_known()) with_places.push_back(&departure);
  }
  if (!with_places.empty() || now_ - counted_at_ > kLongestUncounted) CountMoves();
  // Memory that is given back and touched again looks moved too, but it is young.
  std::ranges::sort(with_places, {},
                    [](const Departure* each) { return each->sample.allocated_at; });
  for (Departure* const departure : with_places) {
    if (moves_to_explain_ < 1) return;
    if (departure->sample.seen_at >= moved_until_ || !kernel_.may_have_page(departure->event.place))
      continue;
    departure->event.kind = kMove;
    --moves_to_explain_;
  }
}

}  // namespace tracerd
