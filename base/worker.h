// A thread for work that may block, so that the thread of an event loop never does.
//
// A job runs on the worker's thread, and its result is handed to a callback on the loop's. Jobs run
// in order, one at a time. Destroying the worker never waits: a job that is stuck in the kernel is
// left behind, and no callback comes. So a job must own all that it touches, and capture no `this`.

#ifndef TRACERD_BASE_WORKER_H_
#define TRACERD_BASE_WORKER_H_

#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "base/event_loop.h"

namespace tracerd {

// Only the loop's thread may call it.
class Worker {
 public:
  // The thread starts with the first job.
  explicit Worker(EventLoop* loop);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Calls then(job()). What the job has captured is destroyed on the worker's thread.
  template <typename Job, typename Then>
  void Run(Job job, Then then) {
    const auto result = std::make_shared<std::optional<decltype(job())>>();
    Enqueue([job = std::move(job), result] { result->emplace(job()); },
            [then = std::move(then), result] { then(std::move(**result)); });
  }
  void Run(Callback job) {
    Enqueue(std::move(job), [] {});
  }

  // Calls back after the jobs so far and their callbacks, and at once if there are none.
  void WhenDone(Callback then);
  bool is_busy() const { return !callbacks_.empty(); }

 private:
  struct Queue;

  void Enqueue(Callback job, Callback then);
  bool StartThread();
  void CallBack();

  EventLoop* const loop_;
  // Shared with the thread, which may outlive this.
  const std::shared_ptr<Queue> queue_;
  // One for each job whose end has not been reported, in order.
  std::deque<Callback> callbacks_;
  bool has_thread_ = false;
  Watch job_ended_;
  Watch job_ended_without_thread_;
};

}  // namespace tracerd

#endif  // TRACERD_BASE_WORKER_H_
