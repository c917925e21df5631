#include "config/config_parser.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <optional>

#include "base/strings.h"
#include "base/text_encoding.h"
#include "config/validation.h"

namespace tracerd {
namespace {

namespace pb = google::protobuf;
using perfetto::protos::TraceConfig;
using Location = pb::TextFormat::ParseLocation;

constexpr size_t kNotFound = std::string_view::npos;
constexpr int kMaxNesting = 64;

struct Problem {
  Location location;
  std::string text;
};

// Keeps the first problem. The parser is told to skip unknown fields, and reports them as
// warnings, so that those inside a foreign data source's config can pass.
class FirstProblem : public pb::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& text) override {
    if (!problem) problem = {Location(line, column), text};
  }
  void AddWarning(int line, int column, const std::string& text) override {
    if (text.find("OpaqueConfig") == kNotFound) AddError(line, column, text);
  }

  std::optional<Problem> problem;
};

// The tokenizer counts a tab as reaching the next multiple of 8.
size_t OffsetOf(std::string_view text, Location location) {
  size_t offset = 0;
  for (int line = 0; line < location.line && offset < text.size(); ++offset)
    line += text[offset] == '\n';
  for (int column = 0; column < location.column && offset < text.size(); ++offset) {
    column += text[offset] == '\t' ? 8 - column % 8 : 1;
  }
  return offset;
}

Status ErrorAt(std::string_view file_name, std::string_view text, size_t offset,
               std::string_view problem) {
  const std::string_view before = text.substr(0, offset);
  return Error("{}:{}:{}: {}", file_name, std::ranges::count(before, '\n') + 1,
               offset - (before.rfind('\n') + 1) + 1, problem);
}

void CollectEnumValues(const pb::Descriptor& type, std::string_view field_name,
                       std::vector<std::string>* names) {
  for (int i = 0; i < type.field_count(); ++i) {
    const pb::FieldDescriptor& field = *type.field(i);
    if (field.message_type() != nullptr)
      CollectEnumValues(*field.message_type(), field_name, names);
    if (field.enum_type() == nullptr || field.name() != field_name) continue;
    for (int j = 0; j < field.enum_type()->value_count(); ++j)
      names->push_back(field.enum_type()->value(j)->name());
  }
}

// The parser's place for an unknown name is the token after it, and it suggests nothing.
Status Explain(const Problem& problem, std::string_view text, std::string_view file_name) {
  const size_t offset = OffsetOf(text, problem.location);
  const std::vector<std::string_view> parts = Split(problem.text, "\"");
  std::string_view name;
  std::string explanation;
  std::vector<std::string> known;
  if (parts.size() >= 4 && parts[2] == " has no field named ") {
    const pb::Descriptor& type =
        *pb::DescriptorPool::generated_pool()->FindMessageTypeByName(std::string(parts[1]));
    for (int i = 0; i < type.field_count(); ++i) known.push_back(type.field(i)->name());
    name = parts[3];
    explanation = fmt::format("{} has no field \"{}\".", type.name(), name);
  } else if (parts.size() >= 4 && parts[0] == "Unknown enumeration value of ") {
    CollectEnumValues(*TraceConfig::descriptor(), parts[3], &known);
    name = parts[1];
    explanation = fmt::format("{} has no value \"{}\".", parts[3], name);
  } else {
    return ErrorAt(file_name, text, offset, problem.text);
  }
  if (const auto nearest = NearestName(name, known, name.size() / 2 + 1)) {
    explanation += fmt::format(" Did you mean \"{}\"?", *nearest);
  }
  return ErrorAt(file_name, text, std::min(offset, text.substr(0, offset).rfind(name)),
                 explanation);
}

// A missing field is blamed on the place where its message starts.
std::optional<Location> Locate(const ConfigMistake& mistake, const pb::Message& message,
                               const pb::TextFormat::ParseInfoTree& tree, Location start) {
  if (&message == mistake.message) {
    const pb::FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(mistake.field);
    const Location location =
        tree.GetLocation(field, field->is_repeated() ? std::max(mistake.index, 0) : -1);
    return location.line < 0 ? start : location;
  }
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    const int end = field->is_repeated() ? reflection.FieldSize(message, field) : 0;
    for (int i = field->is_repeated() ? 0 : -1; i < end; ++i) {
      const pb::Message& child = i < 0 ? reflection.GetMessage(message, field)
                                       : reflection.GetRepeatedMessage(message, field, i);
      const auto found =
          Locate(mistake, child, *tree.GetTreeForNested(field, i), tree.GetLocation(field, i));
      if (found) return found;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<TraceConfig> ParseTextConfig(std::string_view bytes, std::string_view file_name) {
  std::string storage;
  const Result<std::string_view> decoded = DecodeText(bytes, &storage);
  if (!decoded.ok()) return ErrorAt(file_name, "", 0, decoded.status().message());
  // A comment runs to the next \n, so with lines that end in \r alone it would take the whole file.
  std::string lines(*decoded);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i] == '\r' && lines[i + 1] != '\n') lines[i] = '\n';
  }
  const std::string_view text = lines;
  if (const size_t offset = text.find_first_of(std::string_view("\0\1\2\3\4\5\6\7\10\22", 10));
      offset != kNotFound) {
    return ErrorAt(
        file_name, text, offset,
        "this is not UTF-8 text. Save it as UTF-8, or give --binary for a serialized config");
  }

  FirstProblem collector;
  pb::TextFormat::ParseInfoTree locations;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&collector);
  parser.WriteLocationsTo(&locations);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxNesting);
  TraceConfig config;
  parser.ParseFromString(lines, &config);
  if (collector.problem) return Explain(*collector.problem, text, file_name);

  if (const std::optional<ConfigMistake> mistake = FindMistake(config)) {
    const Location start(0, 0);
    const Location location = Locate(*mistake, config, locations, start).value_or(start);
    return ErrorAt(file_name, text, OffsetOf(text, location), mistake->text);
  }
  return config;
}

Result<TraceConfig> ParseBinaryConfig(const std::string& bytes, std::string_view file_name) {
  TraceConfig config;
  if (!config.ParseFromString(bytes)) {
    return Error("{}: this is no serialized TraceConfig. Leave out --binary for a text config",
                 file_name);
  }
  if (const auto mistake = FindMistake(config)) return Error("{}: {}", file_name, mistake->text);
  return config;
}

}  // namespace tracerd
