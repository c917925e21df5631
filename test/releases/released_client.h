// A client of the service as a release would have built it. It knows the messages only from that
// release's control.proto and does its own framing, so no change to today's code changes it.

#ifndef TRACERD_TEST_RELEASES_RELEASED_CLIENT_H_
#define TRACERD_TEST_RELEASES_RELEASED_CLIENT_H_

#include <google/protobuf/dynamic_message.h>

#include <memory>
#include <string>

#include "base/unique_fd.h"
#include "test/proto_view.h"
#include "test/releases/proto_file.h"

namespace tracerd {

// Every failure throws. Replies are valid while the client lives.
class ReleasedClient {
 public:
  ReleasedClient(const std::string& release_directory, const std::string& socket_path);

  // Takes the text format of a Request, and a descriptor to pass with it.
  void Send(const std::string& request, int descriptor = -1);
  // Asks for a recording. Takes the text format of a TraceConfig.
  void Record(const std::string& config);
  // Answers the next `need_output` with a new file, and returns that `need_output`.
  ProtoView GiveOutput(const std::string& path);

  // The next reply, which must have the field `kind`. Reports of progress are passed over, unless
  // they are what is asked for.
  ProtoView Receive(const std::string& kind);

 private:
  std::unique_ptr<google::protobuf::Message> NewMessage(const std::string& name);
  void SendMessage(const google::protobuf::Message& request, int descriptor);
  ProtoView ReceiveAny();
  std::string ReceiveBytes(size_t size);

  ProtoFile protocol_;
  google::protobuf::DynamicMessageFactory factory_;
  UniqueFd socket_;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_RELEASES_RELEASED_CLIENT_H_
