// The fields without which an event says nothing: whom it is about, and how much. A vendor's or an
// old kernel's event may lack one, or call it something else. No importer then gets that event,
// since it would take the field for zero. An importer asks `exists()` of a field that may be
// absent.

#ifndef TRACERD_ANALYSIS_IMPORTERS_NEEDED_FIELDS_H_
#define TRACERD_ANALYSIS_IMPORTERS_NEEDED_FIELDS_H_

#include <string_view>
#include <vector>

namespace tracerd {

std::vector<std::string_view> ListNeededFields(std::string_view event);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_NEEDED_FIELDS_H_
