// The fields of an event that has no pattern. Most events print each after its name.

#ifndef TRACERD_ANALYSIS_READER_TEXT_FIELD_PAIRS_H_
#define TRACERD_ANALYSIS_READER_TEXT_FIELD_PAIRS_H_

#include <string_view>
#include <vector>

#include "analysis/reader/text/text_field.h"
#include "protos/numbered_events.h"

namespace tracerd {

// Both add to `fields`. `listed` is what the table of numbered events knows of the event, and may
// be empty.

// "comm=Web Content pid=7". A value reaches to the next name.
void ReadPairs(std::string_view text, const NumberedEvent& listed, std::vector<TextField>* fields);
// "dev 8,1 ino 12" or "dev = (8,1), ino = 12", as file systems print. Nothing marks a name there,
// so it is one that is listed, or one before a number.
void ReadSpacedPairs(std::string_view text, const NumberedEvent& listed,
                     std::vector<TextField>* fields);

// Null if there is none.
const NumberedField* FindListedField(const NumberedEvent& listed, std::string_view name);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_FIELD_PAIRS_H_
