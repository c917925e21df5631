// Reads a descriptor set and prints field_numbers.h: a namespace for each message
// and enum, with a constant for each field and value.

#include <google/protobuf/descriptor.pb.h>

#include <cctype>
#include <iostream>
#include <string>

namespace {

namespace pb = google::protobuf;

// "cpu_stats" and "CPU_STATS" both give "kCpuStats".
std::string ConstantName(const std::string& name) {
  std::string constant = "k";
  bool starts_word = true;
  for (const char c : name) {
    if (c != '_') constant += static_cast<char>(starts_word ? std::toupper(c) : std::tolower(c));
    starts_word = c == '_';
  }
  return constant;
}

void PrintConstant(const std::string& name, int number) {
  std::cout << "inline constexpr uint32_t " << ConstantName(name) << " = " << number << ";\n";
}

void PrintEnum(const pb::EnumDescriptorProto& type) {
  std::cout << "namespace " << type.name() << " {\n";
  for (const auto& value : type.value()) PrintConstant(value.name(), value.number());
  std::cout << "}\n";
}

void PrintMessage(const pb::DescriptorProto& message) {
  std::cout << "namespace " << message.name() << " {\n";
  for (const auto& field : message.field()) {
    // Numbered events are looked up in their table.
    if (field.type_name().find(".Payload") != std::string::npos) continue;
    PrintConstant(field.name(), field.number());
  }
  for (const auto& nested : message.nested_type()) PrintMessage(nested);
  for (const auto& nested : message.enum_type()) PrintEnum(nested);
  std::cout << "}\n";
}

}  // namespace

int main() {
  pb::FileDescriptorSet files;
  if (!files.ParseFromIstream(&std::cin)) {
    std::cerr << "standard input is no descriptor set\n";
    return 1;
  }
  std::cout << "#pragma once\n#include <cstdint>\nnamespace tracerd::fields {\n";
  for (const auto& file : files.file()) {
    for (const auto& message : file.message_type()) {
      if (!message.name().starts_with("Payload")) PrintMessage(message);
    }
    for (const auto& type : file.enum_type()) PrintEnum(type);
  }
  std::cout << "}\n";
  return 0;
}
