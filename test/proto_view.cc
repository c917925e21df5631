#include "test/proto_view.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/text_format.h>

#include <stdexcept>

#include "base/files.h"

namespace tracerd {
namespace {

namespace pb = google::protobuf;

class TraceSchema {
 public:
  TraceSchema() {
    const Result<std::string> bytes = ReadFile("protos/trace.descriptors");
    if (!bytes.ok()) throw std::runtime_error(bytes.status().message());
    pb::FileDescriptorSet files;
    files.ParseFromString(*bytes);
    for (const auto& file : files.file()) pool_.BuildFile(file);
  }

  static std::unique_ptr<pb::Message> NewTrace() {
    static TraceSchema schema;
    const pb::Descriptor* trace = schema.pool_.FindMessageTypeByName("perfetto.protos.Trace");
    return std::unique_ptr<pb::Message>(schema.factory_.GetPrototype(trace)->New());
  }

 private:
  pb::DescriptorPool pool_;
  pb::DynamicMessageFactory factory_;
};

const pb::FieldDescriptor* FindField(const pb::Message& message, const std::string& name) {
  const pb::FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(name);
  if (field == nullptr) throw std::runtime_error(message.GetTypeName() + " has no field " + name);
  return field;
}

// `index` is negative for a singular field.
int64_t IntAt(const pb::Message& m, const pb::FieldDescriptor* f, int index) {
  const pb::Reflection& r = *m.GetReflection();
  switch (f->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_INT32:
      return index < 0 ? r.GetInt32(m, f) : r.GetRepeatedInt32(m, f, index);
    case pb::FieldDescriptor::CPPTYPE_INT64:
      return index < 0 ? r.GetInt64(m, f) : r.GetRepeatedInt64(m, f, index);
    case pb::FieldDescriptor::CPPTYPE_UINT32:
      return index < 0 ? r.GetUInt32(m, f) : r.GetRepeatedUInt32(m, f, index);
    case pb::FieldDescriptor::CPPTYPE_UINT64:
      return index < 0 ? r.GetUInt64(m, f) : r.GetRepeatedUInt64(m, f, index);
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      return index < 0 ? r.GetBool(m, f) : r.GetRepeatedBool(m, f, index);
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      return index < 0 ? r.GetEnumValue(m, f) : r.GetRepeatedEnumValue(m, f, index);
    default:
      throw std::runtime_error(f->full_name() + " is no integer");
  }
}

template <typename Get>
auto Collect(const pb::Message& message, const std::string& name, const Get& get) {
  const pb::FieldDescriptor* field = FindField(message, name);
  const int size = message.GetReflection()->FieldSize(message, field);
  std::vector<decltype(get(field, 0))> values;
  values.reserve(size);
  for (int i = 0; i < size; ++i) values.push_back(get(field, i));
  return values;
}

}  // namespace

bool ProtoView::Has(const std::string& field) const {
  return message_->GetReflection()->HasField(*message_, FindField(*message_, field));
}

int64_t ProtoView::Int(const std::string& field) const {
  return IntAt(*message_, FindField(*message_, field), -1);
}

std::vector<int64_t> ProtoView::Ints(const std::string& field) const {
  return Collect(*message_, field, [&](const auto* f, int i) { return IntAt(*message_, f, i); });
}

std::string ProtoView::String(const std::string& field) const {
  return message_->GetReflection()->GetString(*message_, FindField(*message_, field));
}

std::vector<std::string> ProtoView::Strings(const std::string& field) const {
  return Collect(*message_, field, [&](const auto* f, int i) {
    return message_->GetReflection()->GetRepeatedString(*message_, f, i);
  });
}

ProtoView ProtoView::Message(const std::string& field) const {
  const pb::Reflection& reflection = *message_->GetReflection();
  return ProtoView({message_, &reflection.GetMessage(*message_, FindField(*message_, field))});
}

std::vector<ProtoView> ProtoView::Messages(const std::string& field) const {
  return Collect(*message_, field, [&](const auto* f, int i) {
    return ProtoView({message_, &message_->GetReflection()->GetRepeatedMessage(*message_, f, i)});
  });
}

ProtoView DecodeTrace(std::string_view bytes) {
  std::unique_ptr<pb::Message> trace = TraceSchema::NewTrace();
  if (!trace->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::runtime_error("libprotobuf cannot decode the trace");
  }
  return ProtoView(std::move(trace));
}

std::string EncodeTrace(const std::string& text) {
  const std::unique_ptr<pb::Message> trace = TraceSchema::NewTrace();
  if (!pb::TextFormat::ParseFromString(text, trace.get())) {
    throw std::runtime_error("the text is no Trace");
  }
  return trace->SerializeAsString();
}

}  // namespace tracerd
