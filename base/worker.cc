#include "base/worker.h"

#include <sys/eventfd.h>

#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/unique_fd.h"

namespace tracerd {

struct Worker::Queue {
  // Waits for a job. Null once the worker has gone.
  Callback Take() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [this] { return is_abandoned || !jobs.empty(); });
    if (is_abandoned) return nullptr;
    Callback job = std::exchange(jobs.front(), nullptr);
    jobs.pop_front();
    return job;
  }

  void Serve() {
    while (Callback job = Take()) {
      job();
      job = nullptr;
      eventfd_write(ended_jobs.get(), 1);
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Callback> jobs;
  bool is_abandoned = false;
  // A semaphore that the loop can wait for.
  UniqueFd ended_jobs;
};

Worker::Worker(EventLoop* loop)
    : loop_(loop),
      queue_(std::make_shared<Queue>()),
      job_ended_without_thread_(Watch::Timer(loop, [this] {
        if (callbacks_.size() > 1) job_ended_without_thread_.StartOnce(0);
        CallBack();
      })) {}

Worker::~Worker() {
  const std::lock_guard lock(queue_->mutex);
  queue_->is_abandoned = true;
  queue_->changed.notify_one();
}

void Worker::WhenDone(Callback then) {
  if (!is_busy()) return then();
  Enqueue([] {}, std::move(then));
}

void Worker::Enqueue(Callback job, Callback then) {
  if (!has_thread_ && !is_busy()) has_thread_ = StartThread();
  callbacks_.push_back(std::move(then));
  if (!has_thread_) {
    // The machine is out of threads or descriptors, which is when a trace is wanted most.
    std::exchange(job, nullptr)();
    return job_ended_without_thread_.StartOnce(0);
  }
  const std::lock_guard lock(queue_->mutex);
  queue_->jobs.push_back(std::exchange(job, nullptr));
  queue_->changed.notify_one();
}

bool Worker::StartThread() {
  queue_->ended_jobs.Reset(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE));
  if (!queue_->ended_jobs.valid()) return false;
  try {
    std::thread([queue = queue_] { queue->Serve(); }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  job_ended_ = Watch::Readable(loop_, queue_->ended_jobs.get(), [this] {
    if (eventfd_t one = 0; eventfd_read(queue_->ended_jobs.get(), &one) == 0) CallBack();
  });
  job_ended_.Start();
  return true;
}

void Worker::CallBack() {
  const Callback then = std::move(callbacks_.front());
  callbacks_.pop_front();
  // It may destroy the worker.
  then();
}

}  // namespace tracerd
