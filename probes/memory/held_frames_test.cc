#include "probes/memory/held_frames.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "base/clock.h"
#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

using enum PageEvent::Kind;
namespace use = fields::PageOwner::Use;

constexpr uint64_t kStructSize = 64;
constexpr uint64_t kStride = 4;
constexpr uint64_t kFile = 0x1000;
constexpr uint8_t kSlabType = 0xf5;

class HeldFramesTest : public testing::Test {
 protected:
  PageEvent Allocation(uint64_t frame, uint8_t order = 0) {
    return {.time = ++time_, .frame = frame, .order = order, .page = frame * kStructSize};
  }

  // As the frame's page of a file on tmpfs.
  PageEvent Write(uint64_t frame) {
    pages_[frame] = {.is_in_use = true, .place = {kFile, frame}, .use = use::kShared};
    PageEvent event = Allocation(frame);
    event.key.mobility = fields::PageOwner::Mobility::kMovable;
    return event;
  }

  PageEvent TakeForKernel(uint64_t frame, uint8_t order, uint8_t type) {
    pages_[frame] = {.is_in_use = true, .type = type};
    PageEvent event = Allocation(frame, order);
    event.key.stack = std::make_shared<KernelStack>();
    return event;
  }

  PageEvent Kill() { return {.time = ++time_, .kind = kOomKill}; }

  // In the order of time.
  std::vector<PageEvent> Update(std::vector<PageEvent> news, CheckDepth depth = CheckDepth::kSome) {
    std::vector<PageEvent> told = frames_.Update(std::move(news), time_ += 100, depth);
    std::ranges::stable_sort(told, {}, &PageEvent::time);
    return told;
  }

  std::string Tell(std::vector<PageEvent> news = {}) {
    constexpr const char* kKinds[] = {"taken", "released", "moved", "kill"};
    std::vector<std::string> lines;
    for (const PageEvent& event : Update(std::move(news)))
      lines.push_back(fmt::format("{} {}", kKinds[static_cast<int>(event.kind)], event.frame));
    return Join(lines, ", ");
  }

  void WriteMany(uint64_t count) {
    std::vector<PageEvent> news;
    for (uint64_t sample = 1; sample <= count; ++sample) news.push_back(Write(sample * kStride));
    Update(std::move(news));
  }

  std::vector<PageState> Read(std::span<const uint64_t> addresses) {
    reads_ += addresses.size();
    std::vector<PageState> states;
    for (const uint64_t address : addresses) states.push_back(pages_[address / kStructSize]);
    return states;
  }

  // By frame.
  std::map<uint64_t, PageState> pages_;
  uint64_t time_ = 1000;
  uint64_t moved_pages_ = 0;
  bool file_exists_ = true;
  size_t reads_ = 0;
  HeldFrames frames_{
      {kStructSize, [this](auto addresses) { return Read(addresses); },
       [this] { return moved_pages_; }, [this](const PagePlace&) { return file_exists_; }},
      kStride};
};

TEST_F(HeldFramesTest, APageTellsItsUseAndIsHeldUntilItIsFree) {
  EXPECT_EQ(Update({Write(8)}).at(0).key.use, use::kShared);
  EXPECT_EQ(Tell(), "");
  pages_.erase(8);
  EXPECT_EQ(Tell(), "released 8");
  EXPECT_EQ(Tell(), "");
}

TEST_F(HeldFramesTest, AFrameThatIsTakenAgainIsReleasedFirst) {
  Update({Write(8)});
  EXPECT_EQ(Tell({Write(8)}), "released 8, taken 8");
}

TEST_F(HeldFramesTest, AFrameThatIsInAnotherUseWithNoEventIsReleased) {
  Update({Write(8), TakeForKernel(12, 0, kSlabType)});
  pages_[8].place.index += 1;
  EXPECT_EQ(Tell(), "released 8");
  pages_[12].type = 0;
  EXPECT_EQ(Tell(), "released 12");
}

TEST_F(HeldFramesTest, AKernelsPageThatHasBecomeAUsersIsReleased) {
  Update({TakeForKernel(8, 0, 0)});
  pages_[8] = {.is_in_use = true, .place = {kFile, 0}, .use = use::kCached, .is_listed = true};
  EXPECT_EQ(Tell(), "released 8");
}

TEST_F(HeldFramesTest, MovesOfLongAgoExplainNoDeparture) {
  WriteMany(10);
  moved_pages_ += 1000;
  for (int minute = 0; minute < 10; ++minute) {
    time_ += 60 * kNanosPerSecond;
    Update({});
  }
  moved_pages_ += 1;
  pages_.erase(8);
  EXPECT_EQ(Tell(), "released 8");
}

TEST_F(HeldFramesTest, AKernelsBlockIsHeldAndReleasedWhole) {
  Update({TakeForKernel(8, 3, 0)});
  EXPECT_EQ(Tell(), "") << "its later pages look free";
  EXPECT_EQ(Tell({TakeForKernel(8, 0, 0)}), "released 8, released 12, taken 8");
}

TEST_F(HeldFramesTest, APageThatHasComeAndGoneCountsOnlyAtAKill) {
  const PageEvent brief = TakeForKernel(8, 0, 0);
  pages_.erase(8);
  EXPECT_EQ(Tell({brief}), "");
  const PageEvent filler = TakeForKernel(8, 0, 0);
  const PageEvent kill = Kill();
  pages_.erase(8);
  EXPECT_EQ(Tell({filler, kill}), "taken 8, kill 0, released 8");
}

TEST_F(HeldFramesTest, APageIsMovedOnlyIfTheKernelMovesPagesAndItsPlaceIsFilled) {
  WriteMany(3);
  pages_.erase(4);
  EXPECT_EQ(Tell(), "released 4");
  moved_pages_ += 100;
  pages_.erase(8);
  EXPECT_EQ(Tell(), "moved 8");
  moved_pages_ += 100;
  file_exists_ = false;
  pages_.erase(12);
  EXPECT_EQ(Tell(), "released 12");
}

TEST_F(HeldFramesTest, AFewMovesExplainOnlyAFewDeparturesAndThoseOfTheOldest) {
  WriteMany(100);
  pages_.clear();
  moved_pages_ += kStride;
  std::vector<uint64_t> moved;
  for (const PageEvent& event : Update({})) {
    if (event.kind == kMove) moved.push_back(event.frame);
  }
  std::ranges::sort(moved);
  EXPECT_EQ(moved, (std::vector<uint64_t>{4, 8}));
}

TEST_F(HeldFramesTest, ATurnIsShortUnlessManyHaveGoneOrAllAreAskedFor) {
  WriteMany(20'000);
  reads_ = 0;
  Update({});
  EXPECT_LT(reads_, 1000);
  for (uint64_t sample = 1; sample <= 10; ++sample) pages_.erase(sample * 1999 * kStride);
  EXPECT_EQ(Update({}, CheckDepth::kAll).size(), 10);
  pages_.clear();
  EXPECT_EQ(Update({}).size(), 19'990);
}

}  // namespace

}  // namespace tracerd
