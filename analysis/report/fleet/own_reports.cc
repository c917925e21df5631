#include "analysis/report/fleet/own_reports.h"

#include <fmt/format.h>

#include "base/strings.h"

namespace tracerd {

void OwnReports::Add(const Digest& digest, PagePart part) {
  ++added_;
  bytes_ += part.data.size();
  kept_.emplace(RankAmongRecordings(GravestOf(digest)), std::move(part));
  while (bytes_ > most_bytes_ && kept_.size() > 1)
    bytes_ -= kept_.extract(std::prev(kept_.end())).mapped().data.size();
}

std::vector<PagePart> OwnReports::List() const {
  std::vector<PagePart> parts;
  parts.reserve(kept_.size());
  for (const auto& [rank, part] : kept_) parts.push_back(part);
  return parts;
}

std::optional<std::string> OwnReports::DescribeOmission(std::string_view command) const {
  if (kept_.size() == added_) return std::nullopt;
  return fmt::format(
      "This page has room for the own reports of {} of {}, the gravest first. For another, run "
      "`tracerq {} TRACE -o OUT.html`.",
      FormatCount(kept_.size()), FormatCount(added_, "recording"), command);
}

}  // namespace tracerd
