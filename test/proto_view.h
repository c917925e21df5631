// Traces as libprotobuf reads and writes them: the independent check on the
// project's own encoder and decoder. A mistake throws, which fails the test.

#ifndef TRACERD_TEST_PROTO_VIEW_H_
#define TRACERD_TEST_PROTO_VIEW_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace google::protobuf {
class Message;
}

namespace tracerd {

// Reads a message's fields by name. Copies share the decoded trace.
class ProtoView {
 public:
  explicit ProtoView(std::shared_ptr<const google::protobuf::Message> message)
      : message_(std::move(message)) {}

  bool Has(const std::string& field) const;
  // Any integer, bool or enum.
  int64_t Int(const std::string& field) const;
  std::vector<int64_t> Ints(const std::string& field) const;
  std::string String(const std::string& field) const;
  std::vector<std::string> Strings(const std::string& field) const;
  ProtoView Message(const std::string& field) const;
  std::vector<ProtoView> Messages(const std::string& field) const;

  const google::protobuf::Message& message() const { return *message_; }

 private:
  std::shared_ptr<const google::protobuf::Message> message_;
};

ProtoView DecodeTrace(std::string_view bytes);

// From the text format of a Trace to the bytes of a trace file.
std::string EncodeTrace(const std::string& text);

}  // namespace tracerd

#endif  // TRACERD_TEST_PROTO_VIEW_H_
