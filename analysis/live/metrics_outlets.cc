#include "analysis/live/metrics_outlets.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <event2/util.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr int kPatienceSeconds = 10;
constexpr size_t kLongestHeaders = 8 << 10;

}  // namespace

Status ReplaceMetricsFile(const std::string& path, std::string_view text) {
  // node_exporter reads only *.prom.
  const std::string unfinished = path + ".new";
  unlink(unfinished.c_str());
  const auto replace = [&]() -> Status {
    ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(unfinished, O_WRONLY | O_CREAT | O_EXCL, 0644));
    RETURN_IF_ERROR(WriteAll(file.get(), text, unfinished));
    return rename(unfinished.c_str(), path.c_str()) == 0 ? Status()
                                                         : ErrnoError("cannot replace {}", path);
  };
  Status replaced = replace();
  if (!replaced.ok()) unlink(unfinished.c_str());
  return replaced;
}

Result<std::unique_ptr<MetricsServer>> MetricsServer::Listen(EventLoop* loop,
                                                             const std::string& address,
                                                             std::function<std::string()> format) {
  const std::string whole = ParseNumber<uint16_t>(address) ? "127.0.0.1:" + address
                            : address.starts_with(':')     ? "0.0.0.0" + address
                            : address.starts_with("localhost:")
                                ? "127.0.0.1" + address.substr(address.find(':'))
                                : address;
  sockaddr_storage storage{};
  auto* const parsed = reinterpret_cast<sockaddr*>(&storage);
  int size = sizeof(storage);
  // The port is in the same place in both families.
  if (evutil_parse_sockaddr_port(whole.c_str(), parsed, &size) != 0 ||
      reinterpret_cast<sockaddr_in*>(parsed)->sin_port == 0)
    return Error("--listen takes a port, or an address such as 127.0.0.1:9835, and not {}",
                 address);
  evconnlistener* const listener = evconnlistener_new_bind(
      loop->base(), nullptr, nullptr,
      LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1, parsed, size);
  if (listener == nullptr) return ErrnoError("cannot listen on {}", whole);
  return std::make_unique<MetricsServer>(loop, listener, std::move(format));
}

MetricsServer::MetricsServer(EventLoop* loop, evconnlistener* listener,
                             std::function<std::string()> format)
    : http_(evhttp_new(loop->base())), listener_(listener), format_(std::move(format)) {
  evhttp_bind_listener(http_, listener);
  evhttp_set_allowed_methods(http_, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_timeout(http_, kPatienceSeconds);
  evhttp_set_max_headers_size(http_, kLongestHeaders);
  evhttp_set_max_body_size(http_, 0);
  const auto begin_connection = [](event_base* base, void* self) {
    return static_cast<MetricsServer*>(self)->BeginConnection(base);
  };
  evhttp_set_bevcb(http_, begin_connection, this);
  const auto answer = [](evhttp_request* request, void* self) {
    const std::string text = static_cast<MetricsServer*>(self)->format_();
    evkeyvalq* const headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
      evbuffer_add(evhttp_request_get_output_buffer(request), text.data(), text.size());
    evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
  };
  evhttp_set_cb(http_, "/metrics", answer, this);
}

// libevent 2.1 has no limit of its own, and tells of a new connection only by asking for a buffer.
// The connection is there just afterwards, before the loop next waits and could see it end.
bufferevent* MetricsServer::BeginConnection(event_base* base) {
  newest_ = bufferevent_socket_new(base, -1, 0);
  // A client may go on sending while it takes no answer.
  bufferevent_setwatermark(newest_, EV_READ, 0, 2 * kLongestHeaders);
  evconnlistener_disable(listener_);
  const auto count = [](evutil_socket_t, int16_t, void* self) {
    static_cast<MetricsServer*>(self)->CountConnection();
  };
  event_base_once(base, -1, EV_TIMEOUT, count, this, nullptr);
  return newest_;
}

void MetricsServer::CountConnection() {
  void* connection = nullptr;
  bufferevent_getcb(std::exchange(newest_, nullptr), nullptr, nullptr, nullptr, &connection);
  connections_.push_back(static_cast<evhttp_connection*>(connection));
  const auto forget = [](evhttp_connection* closed, void* self) {
    std::erase(static_cast<MetricsServer*>(self)->connections_, closed);
  };
  evhttp_connection_set_closecb(connections_.back(), forget, this);
  if (connections_.size() > kMostConnections) evhttp_connection_free(connections_.front());
  evconnlistener_enable(listener_);
}

MetricsServer::~MetricsServer() { evhttp_free(http_); }

}  // namespace tracerd
