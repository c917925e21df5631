// The figures by which the account judges, and why. docs/report.md gives them to users.

#ifndef TRACERD_ANALYSIS_MEMORY_THRESHOLDS_H_
#define TRACERD_ANALYSIS_MEMORY_THRESHOLDS_H_

#include <cstddef>
#include <cstdint>

#include "base/clock.h"

namespace tracerd {

inline constexpr int64_t kMebibyte = 1 << 20;
inline constexpr int64_t kSecond = kNanosPerSecond;
inline constexpr int64_t kMillisecond = kNanosPerMilli;
inline constexpr int64_t kMinute = 60 * kSecond;
inline constexpr int64_t kHour = 60 * kMinute;
inline constexpr int64_t kDay = 24 * kHour;

// How far the account looks ahead: far enough for the poll that follows a kill, even in a lull.
inline constexpr int64_t kLookAhead = 5 * kSecond;

// A process's size moves by less through its allocator's noise alone.
inline constexpr int64_t kLeastProcessChange = 2 * kMebibyte;
// A shorter rise shows no trend.
inline constexpr int64_t kLeastRiseDuration = 2 * kSecond;
// Every program grows as it starts. One part in so many of its life is taken to be that.
inline constexpr int64_t kStartUpParts = 10;

// A child that goes on to `exec` within this time has copied next to nothing.
inline constexpr int64_t kLongestSpawn = 100 * kMillisecond;

// A rise is a leak once it is as long and as large as one of these says. Collectors and compilers
// add a tenth for a minute or so, but seldom a half, or for longer.
struct LeakEvidence {
  int64_t duration;
  // Of the size at which it began.
  int64_t percent;
};
inline constexpr LeakEvidence kLeakEvidence[] = {{30 * kSecond, 50}, {120 * kSecond, 10}};
// One that ended in a kill for memory has shown where it leads.
inline constexpr LeakEvidence kFatalLeakEvidence = {10 * kSecond, 10};
inline constexpr int64_t kLeastLeakSize = 4 * kMebibyte;
// A watch judges all day long, and a leak that it finds may wake somebody. So it waits until
// linkers have finished, and most caches have filled.
struct LastingLeakEvidence {
  int64_t duration;
  int64_t percent;
  int64_t size;
};
inline constexpr LastingLeakEvidence kLeakEvidenceOfHistory[] = {
    {5 * kMinute, 50, 32 * kMebibyte}, {kHour, 20, 32 * kMebibyte}, {kDay, 10, 16 * kMebibyte}};

// A program's processes together must rise by so much, and by one part in so many of the largest
// such rise. Less is a neighbour's small growth.
inline constexpr int64_t kLeastProgramRise = 32 * kMebibyte;
inline constexpr int64_t kPartsForARise = 8;
// So many new processes at once are a swarm, unless one of them has a quarter of the rise.
inline constexpr int64_t kLeastSwarm = 20;

// Findings are ranked by their bytes, times these. A leak goes on, and a stall is felt already.
inline constexpr int64_t kWeightOfPassing = 2;
inline constexpr int64_t kWeightOfKept = 4;
inline constexpr int64_t kWeightOfLeak = 16;
inline constexpr int64_t kWeightOfStall = 64;
inline constexpr int64_t kWeightOfCache = 1;

// A cgroup suffers at its limit if it waits for so long, and for one part in so many of its time.
inline constexpr int64_t kLeastCgroupStall = kSecond;
inline constexpr int64_t kPartsForAStall = 20;
// Or if, each minute, it reads as much again as its limit allows, and at least this.
inline constexpr int64_t kLeastRefaulted = 64 * kMebibyte;
// Or if half of its limit has gone to swap, and at least this.
inline constexpr int64_t kLeastSwapped = 32 * kMebibyte;

// The kernel's figures lag, and the recorder's own rings are in them.
inline constexpr int64_t kLedgerNoise = 4 * kMebibyte;
// A category rises by less on a busy machine all the time. A cache must rise by twice as much.
inline constexpr int64_t kLeastCategoryRise = 32 * kMebibyte;
// Cached files rise by less whenever a program starts.
inline constexpr int64_t kLeastRiseOfCachedFiles = 256 * kMebibyte;
// Page tables come with what they map, and inodes with the files that are read: up to one part in
// so many of its rise.
inline constexpr int64_t kPartsForPageTables = 40;
inline constexpr int64_t kPartsForInodes = 4;
// A thing or a taker is named as a cause if it has one part in so many of a rise.
inline constexpr int64_t kPartsForACause = 8;

// Less is not listed as a holder, and a cgroup's unexplained memory takes more to stand apart.
inline constexpr int64_t kLeastHolder = kMebibyte;
inline constexpr int64_t kLeastCgroupsRest = 8 * kMebibyte;
// A file stands alone in the list if it has one part in so many of all files of its kind.
inline constexpr int64_t kPartsForAFile = 32;
// A holder is worth a finding with this much that the kernel can't drop, if that is one part in so
// many of all such memory, or of a sort that is seldom meant.
inline constexpr int64_t kLeastHolderFinding = 32 * kMebibyte;
inline constexpr int64_t kPartsForAHolder = 12;

// Less explains no kill.
inline constexpr int64_t kLeastFiller = kMebibyte;
// Who grew most is measured over this time before a kill.
inline constexpr int64_t kGrowthBeforeKill = 10 * kSecond;
// Kills for one limit that follow each other so closely are one.
inline constexpr int64_t kGroupKillDuration = 100 * kMillisecond;
// A program's kills are one loop if they come as often. Kubernetes waits up to five minutes before
// a restart. What fills the whole machine may be something else much sooner.
inline constexpr int64_t kCrashLoopPeriod = 600 * kSecond;
inline constexpr int64_t kCrashLoopPeriodOfMachine = 60 * kSecond;
// The kubelet's default threshold. A node with more left may stay like that for ever, and then each
// rollout would pass for an eviction.
inline constexpr int64_t kEvictionRoom = 100 * kMebibyte;
// It looks every 10 s, and after an eviction it waits for up to 30 s before the next.
inline constexpr int64_t kLongestWaitForEviction = 45 * kSecond;
// An evicted pod's containers are all stopped within this time.
inline constexpr int64_t kEvictionDuration = 60 * kSecond;
// So many of a window's kills have owners and fillers, and so many have the process that grew most.
// Each costs a look at every process.
inline constexpr int64_t kKillsExplained = 20;
inline constexpr int64_t kKillsWithGrowth = 100;

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_THRESHOLDS_H_
