#include "base/worker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "test/run_loop.h"

namespace tracerd {
namespace {

TEST(Worker, RunsJobsElsewhereAndCallsBackInOrderOnTheLoop) {
  EventLoop loop;
  Worker worker(&loop);
  const std::thread::id loop_thread = std::this_thread::get_id();
  std::vector<int> results;
  for (const int number : {1, 2, 3}) {
    worker.Run([=] { return std::this_thread::get_id() == loop_thread ? 0 : number; },
               [&](int result) {
                 results.push_back(std::this_thread::get_id() == loop_thread ? result : 0);
               });
  }
  worker.WhenDone([&] { results.push_back(4); });
  RunUntil(&loop, [&] { return !worker.is_busy(); });
  EXPECT_THAT(results, testing::ElementsAre(1, 2, 3, 4));
}

TEST(Worker, DestroysWhatAJobHoldsOnItsOwnThreadBeforeItIsDone) {
  EventLoop loop;
  Worker worker(&loop);
  std::thread::id destroyed_on = std::this_thread::get_id();
  std::shared_ptr<void> held(nullptr, [&](void*) { destroyed_on = std::this_thread::get_id(); });
  worker.Run([held = std::move(held)] {});
  RunUntil(&loop, [&] { return !worker.is_busy(); });
  EXPECT_NE(destroyed_on, std::this_thread::get_id());
}

TEST(Worker, AStuckJobHoldsUpNeitherTheLoopNorTheEnd) {
  EventLoop loop;
  const auto has_begun = std::make_shared<std::promise<void>>();
  std::promise<void> release;
  bool has_called_back = false;
  {
    Worker worker(&loop);
    const auto stuck = [has_begun, released = release.get_future().share()] {
      has_begun->set_value();
      released.wait();
      return 0;
    };
    worker.Run(stuck, [&](int) { has_called_back = true; });
    has_begun->get_future().wait();
    RunFor(&loop, 10);
    EXPECT_TRUE(worker.is_busy());
  }
  release.set_value();
  RunFor(&loop, 50);
  EXPECT_FALSE(has_called_back);
}

}  // namespace
}  // namespace tracerd
