// The two ways by which metrics get to Prometheus.

#ifndef TRACERD_ANALYSIS_LIVE_METRICS_OUTLETS_H_
#define TRACERD_ANALYSIS_LIVE_METRICS_OUTLETS_H_

#include <functional>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "base/status.h"

struct evhttp;

namespace tracerd {

// A reader sees the old text or the new, and never a part.
Status ReplaceMetricsFile(const std::string& path, std::string_view text);

// Answers GET /metrics.
class MetricsServer {
 public:
  // `address` is "PORT" for loopback, "IP:PORT", "[IPV6]:PORT", or ":PORT" for all.
  static Result<std::unique_ptr<MetricsServer>> Listen(EventLoop* loop, const std::string& address,
                                                       std::function<std::string()> format);

  MetricsServer(evhttp* http, std::function<std::string()> format)
      : http_(http), format_(std::move(format)) {}
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

 private:
  evhttp* const http_;
  const std::function<std::string()> format_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_METRICS_OUTLETS_H_
