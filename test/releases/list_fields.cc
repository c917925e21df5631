// Prints a line for each field and enum value that can occur inside the given messages.
// Usage: list_fields SOURCE_TREE FILE MESSAGE...

#include <fmt/format.h>

#include <set>
#include <span>
#include <string>

#include "test/releases/proto_file.h"

namespace tracerd {
namespace {

namespace pb = google::protobuf;

void CollectValues(const pb::EnumDescriptor& type, std::set<std::string>* lines) {
  for (int i = 0; i < type.value_count(); ++i) {
    const pb::EnumValueDescriptor& value = *type.value(i);
    lines->insert(fmt::format("{}.{} = {}", type.name(), value.name(), value.number()));
  }
}

// A field's line leaves out which message it holds: an opaque one may be given fields later.
void CollectFields(const pb::Descriptor& type, std::set<std::string>* lines) {
  for (int i = 0; i < type.field_count(); ++i) {
    const pb::FieldDescriptor& field = *type.field(i);
    const std::string line =
        fmt::format("{}.{} = {} {}{}", type.name(), field.name(), field.number(),
                    field.is_repeated() ? "repeated " : "", field.type_name());
    const bool is_new = lines->insert(line).second;
    if (is_new && field.message_type() != nullptr) CollectFields(*field.message_type(), lines);
    if (field.enum_type() != nullptr) CollectValues(*field.enum_type(), lines);
  }
}

void ListFields(const ProtoFile& file, std::span<char*> messages) {
  std::set<std::string> lines;
  for (const char* message : messages) CollectFields(file.Message(message), &lines);
  for (const std::string& line : lines) fmt::print("{}\n", line);
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  if (argc < 4) {
    fmt::print(stderr, "Usage: list_fields SOURCE_TREE FILE MESSAGE...\n");
    return 2;
  }
  tracerd::ListFields(tracerd::ProtoFile(argv[1], argv[2]), {argv + 3, argv + argc});
}
