// A field that gives no warning must change the settings. The test sets each one in turn.

#include <gmock/gmock.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <span>

#include "config/config_parser.h"
#include "config/settings.h"
#include "config/validation.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using perfetto::protos::TraceConfig;
using FieldPath = std::vector<const FieldDescriptor*>;

// Some fields matter only beside others, and some are overruled by others. So there are several.
constexpr const char* kStartingConfigs[] = {
    R"(buffers { size_kb: 64 } buffers { size_kb: 64 }
       data_sources { config { name: "linux.ftrace" } }
       data_sources { config { name: "linux.sys_stats" } }
       data_sources { config { name: "linux.process_stats" } })",
    R"(data_sources { config { name: "tracerd.memory" } }
       data_sources { config { name: "linux.perf" perf_event_config { callstack_sampling {} } } })",
    R"(data_sources { config { name: "linux.perf" perf_event_config { timebase { tracepoint { name: "e" } } } } })",
    R"(data_sources { config { name: "linux.frozen_ftrace" frozen_ftrace_config { instance_name: "i" } } })",
    R"(buffers { size_kb: 64 name: "a" } buffers { size_kb: 64 name: "b" }
       trigger_config { trigger_mode: STOP_TRACING triggers { name: "t" kernel_event: "e" } }
       data_sources { config { name: "linux.ftrace" target_buffer_name: "b" ftrace_config {
         enable_function_graph: true kprobe_events { probe: "f" } event_filters { event: "e" filter: "x" }
         tracefs_options { name: "o" state: STATE_ENABLED } } } }
       data_sources { config { name: "linux.process_stats"
         process_stats_config { quirks: DISABLE_ON_DEMAND } } })"};

void CollectEffectiveFields(const Descriptor& message, const FieldPath& path,
                            std::vector<FieldPath>* found) {
  for (int i = 0; i < message.field_count(); ++i) {
    const FieldDescriptor* const field = message.field(i);
    if (!TakesEffect(*field)) continue;
    FieldPath longer = path;
    longer.push_back(field);
    if (field->message_type() != nullptr && field->message_type()->field_count() != 0) {
      CollectEffectiveFields(*field->message_type(), longer, found);
    } else {
      found->push_back(longer);
    }
  }
}

std::vector<std::string> ValuesFor(const FieldDescriptor& field) {
  if (field.message_type() != nullptr) return {"{}"};
  if (field.type() == FieldDescriptor::TYPE_BOOL) return {"true", "false"};
  if (field.type() == FieldDescriptor::TYPE_STRING) return {"'a'", "'b'", "'sig == 1'"};
  if (field.enum_type() == nullptr) return {"1", "5", "64", "100000"};
  std::vector<std::string> names;
  names.reserve(field.enum_type()->value_count());
  for (int i = 0; i < field.enum_type()->value_count(); ++i)
    names.push_back(field.enum_type()->value(i)->name());
  return names;
}

// The message that holds the path's last field. Along the way it adds what is missing, and takes
// the given element of each repeated field, or its last.
Message* HolderOf(const FieldPath& path, int element, Message* message) {
  for (const FieldDescriptor* field : std::span(path).first(path.size() - 1)) {
    const auto& reflection = *message->GetReflection();
    if (!field->is_repeated()) {
      message = reflection.MutableMessage(message, field);
    } else if (const int size = reflection.FieldSize(*message, field); size == 0) {
      message = reflection.AddMessage(message, field);
    } else {
      message = reflection.MutableRepeatedMessage(message, field, std::min(element, size - 1));
    }
  }
  return message;
}

bool ChangesTheSettings(const FieldPath& path, TraceConfig config, int element) {
  HolderOf(path, element, &config);
  const Result<RecordingSettings> before = ResolveSettings(config.SerializeAsString());
  if (!before.ok()) return false;
  return std::ranges::any_of(ValuesFor(*path.back()), [&](const std::string& value) {
    TraceConfig changed = config;
    EXPECT_TRUE(google::protobuf::TextFormat::MergeFromString(path.back()->name() + ": " + value,
                                                              HolderOf(path, element, &changed)));
    const Result<RecordingSettings> after = ResolveSettings(changed.SerializeAsString());
    return after.ok() && *after != *before;
  });
}

bool ChangesTheSettings(const FieldPath& path) {
  for (const char* text : kStartingConfigs) {
    for (int element = 0; element < 3; ++element) {
      if (ChangesTheSettings(path, OrThrow(ParseTextConfig(text, "start")), element)) return true;
    }
  }
  return false;
}

TEST(Config, EachFieldThatGivesNoWarningChangesTheSettings) {
  std::vector<FieldPath> paths;
  CollectEffectiveFields(*TraceConfig::descriptor(), {}, &paths);
  ASSERT_GT(paths.size(), 80);
  std::vector<std::string> without_effect;
  for (const FieldPath& path : paths) {
    if (!ChangesTheSettings(path)) without_effect.push_back(path.back()->name());
  }
  // The client acts on these two itself.
  EXPECT_THAT(without_effect, testing::UnorderedElementsAre("output_path", "activate_triggers"));
}

TEST(Config, APreferenceForTheSdkEnablesNoCategory) {
  const TraceConfig config = OrThrow(ParseTextConfig(
      "data_sources { config { name: 'linux.ftrace' ftrace_config { atrace_categories_prefer_sdk: "
      "'sched' } } }",
      "c"));
  EXPECT_EQ(OrThrow(ResolveSettings(config.SerializeAsString())).ftrace, FtraceSettings());
}

}  // namespace
}  // namespace tracerd
