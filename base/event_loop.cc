#include "base/event_loop.h"

#include <event2/event.h>

#include <chrono>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace tracerd {

using std::chrono::microseconds;
using std::chrono::milliseconds;

struct Watch::State : std::enable_shared_from_this<State> {
  ~State() { event_free(handle); }

  void Schedule(microseconds delay) const {
    const timeval time{static_cast<time_t>(delay.count() / 1'000'000),
                       static_cast<suseconds_t>(delay.count() % 1'000'000)};
    event_add(handle, &time);
  }

  void ScheduleInStep() const {
    constexpr int64_t kLongestStepMs = 4000;
    const milliseconds step(std::gcd(period.count(), kLongestStepMs));
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    Schedule(period - std::chrono::floor<microseconds>(now % step));
  }

  enum class Repetition { kEvery, kOnce, kInStep };

  event* handle = nullptr;
  Callback callback;
  Repetition repetition = Repetition::kEvery;
  milliseconds period{};
};

Watch::Watch(EventLoop* loop, int fd, int16_t what, Callback callback)
    : state_(std::make_shared<State>()) {
  const auto dispatch = [](evutil_socket_t, int16_t, void* argument) {
    const std::shared_ptr<State> state = static_cast<State*>(argument)->shared_from_this();
    if (state->repetition == State::Repetition::kOnce) event_del(state->handle);
    if (state->repetition == State::Repetition::kInStep) state->ScheduleInStep();
    state->callback();
  };
  state_->callback = std::move(callback);
  state_->handle = event_new(loop->base_, fd, what | EV_PERSIST, dispatch, state_.get());
}

Watch Watch::Readable(EventLoop* loop, int fd, Callback callback) {
  return {loop, fd, EV_READ, std::move(callback)};
}

Watch Watch::Writable(EventLoop* loop, int fd, Callback callback) {
  return {loop, fd, EV_WRITE, std::move(callback)};
}

Watch Watch::Signal(EventLoop* loop, int signal_number, Callback callback) {
  return {loop, signal_number, EV_SIGNAL, std::move(callback)};
}

Watch Watch::Timer(EventLoop* loop, Callback callback) {
  return {loop, -1, 0, std::move(callback)};
}

void Watch::Start() { event_add(state_->handle, nullptr); }

void Watch::StartOnce(uint64_t delay_ms) {
  StartEvery(delay_ms);
  state_->repetition = State::Repetition::kOnce;
}

void Watch::StartEvery(uint64_t period_ms) {
  state_->repetition = State::Repetition::kEvery;
  state_->period = milliseconds(period_ms);
  state_->Schedule(state_->period);
}

void Watch::StartInStep(uint64_t period_ms) {
  StartEvery(period_ms);
  // With a finer step, the lateness of each tick would add up.
  constexpr uint64_t kShortestStepMs = 50;
  if (period_ms == 0 || period_ms % kShortestStepMs != 0) return;
  state_->repetition = State::Repetition::kInStep;
  state_->ScheduleInStep();
}

void Watch::Stop() {
  if (state_) event_del(state_->handle);
}

bool Watch::started() const {
  return state_ && event_pending(state_->handle, EV_READ | EV_WRITE | EV_TIMEOUT, nullptr) != 0;
}

EventLoop::EventLoop() {
  event_config* config = event_config_new();
  // A trace ring arms its wake-up inside each poll call, and epoll refuses regular files.
  event_config_avoid_method(config, "epoll");
  event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                    EVENT_BASE_FLAG_PRECISE_TIMER);
  base_ = event_base_new_with_config(config);
  event_config_free(config);
  if (base_ == nullptr) std::abort();
  task_timer_ = Watch::Timer(this, [this] {
    for (const Callback& task : std::exchange(tasks_, {})) task();
  });
}

EventLoop::~EventLoop() {
  tasks_.clear();
  task_timer_ = {};
  event_base_free(base_);
}

void EventLoop::Run() {
  if (!has_quit_) event_base_loop(base_, EVLOOP_NO_EXIT_ON_EMPTY);
  has_quit_ = false;
}

void EventLoop::Quit() {
  has_quit_ = true;
  event_base_loopbreak(base_);
}

void EventLoop::Post(Callback task) {
  tasks_.push_back(std::move(task));
  task_timer_.StartOnce(0);
}

}  // namespace tracerd
