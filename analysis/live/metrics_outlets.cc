#include "analysis/live/metrics_outlets.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <event2/util.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {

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
  constexpr int kPatienceSeconds = 10;
  constexpr int kLongestHeaders = 8 << 10;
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

  auto server = std::make_unique<MetricsServer>(evhttp_new(loop->base()), std::move(format));
  evhttp* const http = server->http_;
  evhttp_bind_listener(http, listener);
  evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_timeout(http, kPatienceSeconds);
  evhttp_set_max_headers_size(http, kLongestHeaders);
  evhttp_set_max_body_size(http, 0);
  const auto answer = [](evhttp_request* request, void* self) {
    const std::string text = static_cast<MetricsServer*>(self)->format_();
    evkeyvalq* const headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
      evbuffer_add(evhttp_request_get_output_buffer(request), text.data(), text.size());
    evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
  };
  evhttp_set_cb(http, "/metrics", answer, server.get());
  return server;
}

MetricsServer::~MetricsServer() { evhttp_free(http_); }

}  // namespace tracerd
