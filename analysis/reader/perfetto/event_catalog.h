// Works out the layout of each type of event: from the trace's schemas and descriptors, or from
// the table of numbered events.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_EVENT_CATALOG_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_EVENT_CATALOG_H_

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/model/event_layout.h"
#include "protos/message_view.h"

namespace tracerd {

class EventCatalog {
 public:
  static constexpr uint16_t kUnknown = UINT16_MAX;

  explicit EventCatalog(std::deque<EventLayout>* layouts);

  // A description holds from the bundle with that position in the file. Its bytes must last.
  void AddSchema(MessageView schema, uint32_t position);
  void AddDescriptor(MessageView descriptor, uint32_t position);

  // These add a layout when it is first needed.
  uint16_t ByNumber(uint32_t number, uint32_t position);
  // For the payload of a GenericFtraceEvent.
  uint16_t ByName(std::string_view payload, uint32_t position);
  // For sched_switch or sched_waking in columns.
  uint16_t Compact(uint32_t number, uint32_t position);

 private:
  struct Version {
    uint32_t position;
    uint16_t layout;
  };

  uint16_t Add(EventLayout layout);
  void Declare(uint32_t number, uint32_t position, uint16_t layout);
  uint16_t FromTable(uint32_t number);
  // The same event in another form, whose slots stand for the fields of those names.
  uint16_t Reshape(uint16_t base, EventLayout::Form form,
                   const std::vector<std::string_view>& names);

  std::deque<EventLayout>& layouts_;
  std::unordered_map<uint32_t, std::vector<Version>> versions_;
  std::unordered_map<std::string_view, uint16_t> by_description_;
  std::unordered_map<std::string, uint16_t> by_signature_;
  std::map<std::pair<uint16_t, EventLayout::Form>, uint16_t> reshaped_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_EVENT_CATALOG_H_
