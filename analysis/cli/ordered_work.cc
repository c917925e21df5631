#include "analysis/cli/ordered_work.h"

#include <sched.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace tracerd {
namespace {

class OrderedWork {
 public:
  OrderedWork(size_t count, WorkLimits limits) : limits_(limits), sequels_(count), end_(count) {}

  // It also runs when a sequel throws.
  ~OrderedWork() {
    std::unique_lock lock(mutex_);
    end_ = 0;
    changed_.notify_all();
    lock.unlock();
    for (std::thread& thread : threads_) thread.join();
  }

  Status Run(const std::function<Sequel(size_t)>& task) {
    while (threads_.size() < std::min(limits_.threads, sequels_.size()))
      threads_.emplace_back([this, &task] { Work(task); });
    for (Sequel& next : sequels_) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return next != nullptr; });
      lock.unlock();
      RETURN_IF_ERROR(std::exchange(next, nullptr)());
      lock.lock();
      ++finished_;
      changed_.notify_all();
    }
    return {};
  }

 private:
  void Work(const std::function<Sequel(size_t)>& task) {
    for (std::unique_lock lock(mutex_);;) {
      changed_.wait(lock, [&] { return begun_ >= end_ || begun_ < finished_ + limits_.under_way; });
      if (begun_ >= end_) return;
      const size_t number = begun_++;
      lock.unlock();
      Sequel sequel = task(number);
      lock.lock();
      sequels_[number] = std::move(sequel);
      changed_.notify_all();
    }
  }

  const WorkLimits limits_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // The mutex guards the rest.
  std::vector<Sequel> sequels_;
  size_t end_;
  size_t begun_ = 0;
  size_t finished_ = 0;
};

}  // namespace

Status RunInOrder(size_t count, WorkLimits limits, const std::function<Sequel(size_t)>& task) {
  return OrderedWork(count, limits).Run(task);
}

size_t CountUsableCpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) return CPU_COUNT(&cpus);
  return std::max(std::thread::hardware_concurrency(), 1u);
}

}  // namespace tracerd
