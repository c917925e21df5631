#include "probes/ftrace/tracefs/muxer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/strings.h"
#include "probes/ftrace/tracefs/event_selection.h"
#include "test/fake_tracefs.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

const EventName kSwitch{"sched", "sched_switch"};

class MuxerTest : public testing::Test {
 protected:
  std::string Selected(const FtraceSettings& settings) {
    const EventSelection selection = SelectEvents(tracefs_, settings);
    std::vector<std::string> names;
    names.reserve(selection.events.size());
    for (const EventName& event : selection.events) names.push_back(event.FullName());
    for (const UnavailableEvent& event : selection.unavailable) {
      if (!event.is_optional) names.push_back("not " + event.name);
    }
    return Join(names, " ");
  }

  FakeTracefs tracefs_{{"sched/sched_switch", "sched/sched_waking", "kmem/rss_stat", "ion/ion_stat",
                        "gpu_mem/gpu_mem_total"}};
  const std::map<std::string, std::string> before_ = tracefs_.files;
  Muxer muxer_{&tracefs_};
};

TEST_F(MuxerTest, SelectsByNameGroupAndCategory) {
  EXPECT_EQ(Selected({.events = {"sched/*", "sched_switch", "rss_stat", "a/b"}}),
            "sched/sched_switch sched/sched_waking kmem/rss_stat not a/b");
  const std::string memory = Selected({.categories = {"memory"}});
  EXPECT_THAT(Split(memory), testing::UnorderedElementsAre("kmem/rss_stat", "ion/ion_stat",
                                                           "gpu_mem/gpu_mem_total"));
}

const EventName kBprint{"ftrace", "bprint"};
const EventName kBputs{"ftrace", "bputs"};

TEST(FtraceGroup, TracePrintkIsSelectedOnlyWhereTheGroupIsNamed) {
  const FakeTracefs tracefs({"ftrace/bprint", "ftrace/function", "ftrace/print"});
  EXPECT_EQ(OrThrow(MatchEvents(tracefs, "*/*")), std::vector{kMarkerEvent});
  EXPECT_EQ(OrThrow(MatchEvents(tracefs, "ftrace/*")), (std::vector{kBprint, kMarkerEvent}));
}

TEST_F(MuxerTest, TracePrintkComesToOneInstanceWhereTheKernelOffersThat) {
  const std::shared_ptr<Instance> first = OrThrow(muxer_.Acquire({}));
  const std::shared_ptr<Instance> second = OrThrow(muxer_.Acquire({.cpu_mask = "1"}));
  EXPECT_FALSE(first->Receives(kBprint));
  const std::string option = first->directory() + "options/trace_printk_dest";
  tracefs_.files[option] = tracefs_.files[second->directory() + "options/trace_printk_dest"] = "0";
  EXPECT_TRUE(first->Receives(kBprint));

  OrThrow(first->Enable(kBprint));
  OrThrow(first->Enable(kBputs));
  first->Disable(kBputs);
  EXPECT_EQ(tracefs_.files[option], "1");
  EXPECT_THAT(second->Enable(kBprint).message(), HasSubstr("one instance at a time"));
  first->Disable(kBprint);
  EXPECT_TRUE(second->Enable(kBprint).ok());
}

TEST_F(MuxerTest, ARecordThatNothingWritesIsRefusedWithWhatWould) {
  const std::shared_ptr<Instance> instance = OrThrow(muxer_.Acquire({}));
  tracefs_.files["options/trace_printk"] = "0";
  const std::pair<const char*, const char*> cases[] = {{"bprint", "switched off"},
                                                       {"function", "function tracer"},
                                                       {"hwlat", "hwlat tracer"},
                                                       {"context_switch", "wakeup tracer"},
                                                       {"kernel_stack", "\"stacktrace\""},
                                                       {"user_stack", "\"userstacktrace\""},
                                                       {"funcgraph_exit", "enable_function_graph"}};
  for (const auto& [name, reason] : cases)
    EXPECT_THAT(instance->Enable({"ftrace", name}).message(), HasSubstr(reason)) << name;

  tracefs_.files[instance->directory() + "current_tracer"] = "hwlat";
  tracefs_.files[instance->directory() + "options/stacktrace"] = "1";
  EXPECT_TRUE(instance->Enable({"ftrace", "hwlat"}).ok());
  EXPECT_TRUE(instance->Enable({"ftrace", "kernel_stack"}).ok());
}

TEST_F(MuxerTest, EqualSettingsShareAnInstanceAndCountReferences) {
  std::shared_ptr<Instance> first = OrThrow(muxer_.Acquire({}));
  std::shared_ptr<Instance> second = OrThrow(muxer_.Acquire({}));
  EXPECT_EQ(first, second);
  EXPECT_NE(first, OrThrow(muxer_.Acquire({.cpu_mask = "1"})));
  const std::string file = first->directory() + "events/sched/sched_switch/enable";
  OrThrow(first->Enable(kSwitch));
  OrThrow(second->Enable(kSwitch));
  first->Disable(kSwitch);
  EXPECT_EQ(tracefs_.files[file], "1");
  second->Disable(kSwitch);
  EXPECT_EQ(tracefs_.files[file], "0");
  first = second = nullptr;
  EXPECT_EQ(tracefs_.files, before_);
}

TEST_F(MuxerTest, AKernelThatRefusesSubBufferSizesStillGetsAnInstance) {
  tracefs_.faults["*/buffer_subbuf_size_kb"] = EPERM;
  EXPECT_THAT(OrThrow(muxer_.Acquire({}))->directory(), testing::StartsWith("instances/"));
  // One that was asked for is an error, and no reason to take the top level.
  EXPECT_THAT(muxer_.Acquire({.sub_buffer_size_kb = 64}).status().message(),
              HasSubstr("buffer_subbuf_size_kb"));
  EXPECT_EQ(tracefs_.files, before_);
}

TEST_F(MuxerTest, WhereInstancesAreDeniedTheTopLevelIsBorrowedAndRestored) {
  tracefs_.faults["instances/*"] = EACCES;
  {
    const std::shared_ptr<Instance> top =
        OrThrow(muxer_.Acquire({.buffer_size_kb = 64,
                                .cpu_mask = "1",
                                .tids = {5},
                                .filters = {{"sched_switch", "prev_pid > 0"}}}));
    OrThrow(top->Enable(kSwitch));
    OrThrow(top->SetTracing(true));
    EXPECT_EQ(tracefs_.files["trace_clock"], "local global [boot] mono_raw");
    EXPECT_EQ(tracefs_.files["events/sched/sched_switch/filter"], "(prev_pid > 0)");
  }
  EXPECT_EQ(tracefs_.files, before_);
}

TEST_F(MuxerTest, APreservedBufferOnAClockThatCountsNoTimeIsRefused) {
  tracefs_.files["trace_clock"] = "local [x86-tsc] boot";
  EXPECT_THAT(muxer_.Acquire({.preserve_buffer = true}).status().message(),
              HasSubstr("is x86-tsc, which does not count nanoseconds"));
}

TEST_F(MuxerTest, ALowerBoundLetsTheRingsHaveTheirDefaultSize) {
  const auto size_kb = [&](const KernelSettings& settings) {
    const std::shared_ptr<Instance> instance = OrThrow(muxer_.Acquire(settings));
    return tracefs_.files[instance->directory() + "buffer_size_kb"];
  };
  EXPECT_EQ(size_kb({.buffer_size_kb = 64}), "64");
  EXPECT_EQ(size_kb({.buffer_size_kb = 64, .buffer_size_is_lower_bound = true}), size_kb({}));
  EXPECT_EQ(size_kb({.buffer_size_kb = 9000, .buffer_size_is_lower_bound = true}), "9000");
}

TEST_F(MuxerTest, ATopLevelInUseIsRefused) {
  tracefs_.faults["instances/*"] = EACCES;
  tracefs_.files["events/enable"] = "X";
  tracefs_.files["tracing_on"] = "1";
  for (const bool is_android : {false, true}) {
    tracefs_.android = is_android;
    EXPECT_THAT(muxer_.Acquire({}).status().message(), HasSubstr("another tracer is using"));
  }
}

TEST_F(MuxerTest, WithTracingOffOnlyUnreadEventsAreAnothersAndNotOnAndroid) {
  tracefs_.faults["instances/*"] = EACCES;
  tracefs_.files["events/enable"] = "X";
  EXPECT_TRUE(muxer_.Acquire({}).ok());
  tracefs_.files["per_cpu/cpu0/stats"] = "entries: 12\n";
  EXPECT_THAT(muxer_.Acquire({}).status().message(), HasSubstr("yet to be read"));
  tracefs_.android = true;
  EXPECT_TRUE(muxer_.Acquire({}).ok());
}

TEST_F(MuxerTest, ATopLevelThatAnotherTracerHasTakenIsLeftAlone) {
  tracefs_.android = true;
  tracefs_.faults["instances/*"] = EACCES;
  std::shared_ptr<Instance> top = OrThrow(muxer_.Acquire({.buffer_size_kb = 2048}));
  OrThrow(top->Enable(kSwitch));
  OrThrow(top->SetTracing(true));
  EXPECT_FALSE(top->IsTakenOver());

  tracefs_.files["buffer_size_kb"] = "2048";
  const std::map<std::string, std::string> theirs = tracefs_.files;
  EXPECT_FALSE(top->Enable(kRssEvent).ok());
  top->Disable(kSwitch);
  OrThrow(top->SetTracing(false));
  top.reset();
  EXPECT_EQ(tracefs_.files, theirs);
}

TEST_F(MuxerTest, MarkersWaitForATracerThatWasThereFirst) {
  tracefs_.android = true;
  tracefs_.files["tracing_on"] = "1";
  tracefs_.files["trace_clock"] = "local [boot]";
  const std::map<std::string, std::string> theirs = tracefs_.files;
  const std::shared_ptr<Instance> top = OrThrow(muxer_.AcquireForMarkers({}));
  OrThrow(top->Enable(kMarkerEvent));
  OrThrow(top->SetTracing(true));
  EXPECT_EQ(tracefs_.files, theirs);

  tracefs_.files["tracing_on"] = "0";
  tracefs_.files["buffer_size_kb"] = "7";
  OrThrow(top->TakeBack());
  EXPECT_FALSE(top->IsTakenOver());
  EXPECT_EQ(tracefs_.files["tracing_on"], "1");
}

TEST_F(MuxerTest, OnAndroidOnlyTagsAndLmkdCallForMarkers) {
  tracefs_.android = true;
  EXPECT_THAT(Selected({.categories = {"memory", "sched"}}), testing::Not(HasSubstr("print")));
  EXPECT_EQ(Selected({.categories = {"view"}}), "ftrace/print");
  const FtraceSettings kills{.events = {"lowmemorykiller/lowmemory_kill"}};
  EXPECT_EQ(Selected(kills), "ftrace/print");
  tracefs_.android = false;
  EXPECT_EQ(Selected(kills), "not lowmemorykiller/lowmemory_kill");
}

TEST_F(MuxerTest, OnlyAndroidMissesItsOwnEvents) {
  const FtraceSettings hoped{.optional_events = {"kmem/ion_heap_grow", "mm_event/*", "a/b"}};
  EXPECT_EQ(SelectEvents(tracefs_, hoped).unavailable.size(), 1u);
  tracefs_.android = true;
  EXPECT_EQ(SelectEvents(tracefs_, hoped).unavailable.size(), 3u);
}

TEST_F(MuxerTest, AFailureHalfwayLeavesNothingBehind) {
  for (const char* file :
       {"*buffer_size_kb", "*trace_clock", "*tracing_cpumask", "*set_event_pid"}) {
    tracefs_.faults = {{file, ENOMEM}};
    EXPECT_FALSE(muxer_.Acquire({.monotonic_raw_clock = true, .cpu_mask = "1", .tids = {5}}).ok())
        << file;
    EXPECT_EQ(tracefs_.files, before_) << file;
  }
}

TEST_F(MuxerTest, ClearsWhatDeadTracerdsLeftAndOnlyThat) {
  for (const char* name : {"tracerd-7-0", "tracerd-8-0", "tracerd-mine"})
    OrThrow(tracefs_.MakeDirectory(std::string("instances/") + name));
  tracefs_.faults["instances/tracerd-8-0"] = EBUSY;
  tracefs_.files["kprobe_events"] =
      "p:theirs/a f\np:tracerd_7_0/probe0 f\np:tracerd_8_0/probe0 f\n";
  muxer_.BeginSetUp();
  EXPECT_THAT(*tracefs_.List("instances"), testing::ElementsAre("tracerd-8-0", "tracerd-mine"));
  EXPECT_EQ(tracefs_.files["kprobe_events"], "p:theirs/a f\np:tracerd_8_0/probe0 f\n");
}

}  // namespace
}  // namespace tracerd
