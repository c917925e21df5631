// libevent behind owning types. Everything runs on the thread that calls Run().

#ifndef TRACERD_BASE_EVENT_LOOP_H_
#define TRACERD_BASE_EVENT_LOOP_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

struct event;
struct event_base;

namespace tracerd {

using Callback = std::function<void()>;

class EventLoop;

// A descriptor, signal or timer that calls back between Start and Stop. The callback may
// destroy its watch. A watch must not outlive its loop.
class Watch {
 public:
  static Watch Readable(EventLoop* loop, int fd, Callback callback);
  static Watch Writable(EventLoop* loop, int fd, Callback callback);
  static Watch Signal(EventLoop* loop, int signal_number, Callback callback);
  static Watch Timer(EventLoop* loop, Callback callback);

  Watch() = default;

  void Start();
  // These three are for timers, and replace an earlier start.
  void StartOnce(uint64_t delay_ms);
  void StartEvery(uint64_t period_ms);
  // To wake up costs more than most polls do. So this one ticks at round times of the clock,
  // together with its like. Its first tick can be early.
  void StartInStep(uint64_t period_ms);
  void Stop();
  bool started() const;

 private:
  struct State;
  Watch(EventLoop* loop, int fd, int16_t what, Callback callback);

  std::shared_ptr<State> state_;
};

class EventLoop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Returns after Quit(), even one that came before.
  void Run();
  void Quit();
  // Runs `task` once the current callback has returned: the place to destroy its caller.
  void Post(Callback task);
  // For libevent's own servers.
  event_base* base() const { return base_; }

 private:
  friend class Watch;

  event_base* base_;
  bool has_quit_ = false;
  std::vector<Callback> tasks_;
  Watch task_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_BASE_EVENT_LOOP_H_
