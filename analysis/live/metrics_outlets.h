// The two ways by which metrics get to Prometheus.

#ifndef TRACERD_ANALYSIS_LIVE_METRICS_OUTLETS_H_
#define TRACERD_ANALYSIS_LIVE_METRICS_OUTLETS_H_

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "base/status.h"

struct bufferevent;
struct evconnlistener;
struct evhttp;
struct evhttp_connection;

namespace tracerd {

// A reader sees the old text or the new, and never a part.
Status ReplaceMetricsFile(const std::string& path, std::string_view text);

// Answers GET /metrics.
class MetricsServer {
 public:
  // One more closes the oldest, so that clients who only hold theirs cannot keep a scraper out.
  static constexpr size_t kMostConnections = 32;

  // `address` is "PORT" for loopback, "IP:PORT", "[IPV6]:PORT", or ":PORT" for all.
  static Result<std::unique_ptr<MetricsServer>> Listen(EventLoop* loop, const std::string& address,
                                                       std::function<std::string()> format);

  MetricsServer(EventLoop* loop, evconnlistener* listener, std::function<std::string()> format);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

 private:
  bufferevent* BeginConnection(event_base* base);
  void CountConnection();

  evhttp* const http_;
  evconnlistener* const listener_;
  const std::function<std::string()> format_;
  // Of the connection that is being accepted.
  bufferevent* newest_ = nullptr;
  // The oldest first.
  std::deque<evhttp_connection*> connections_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_METRICS_OUTLETS_H_
