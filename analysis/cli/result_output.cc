#include "analysis/cli/result_output.h"

#include <span>

#include "analysis/cli/terminal.h"
#include "analysis/output/output_files.h"
#include "analysis/text/display_text.h"
#include "base/strings.h"

namespace tracerd {

Status WriteResult(const std::function<Page()>& make_page,
                   const std::function<std::string()>& make_text, const QueryOptions& options) {
  const Page page = options.output.empty() ? Page() : make_page();
  if (options.output == "-") {
    WriteOut(page.html);
    return page.fault;
  }
  if (!options.output.empty()) RETURN_IF_ERROR(WriteOutput(options.output, page.html));
  WriteOut(make_text());
  return page.fault;
}

Status Announce(const Verdict& verdict, const QueryOptions& options) {
  FlushOut();
  for (const std::string& warning : verdict.warnings) Warn("warning: " + Printable(warning));
  if (verdict.failures.empty()) {
    // JSON and a page must stay whole. For them, the exit status tells.
    const bool is_text = options.format != ResultFormat::kJson && options.output != "-";
    const std::string pass = Printable(DescribePass(verdict));
    if (is_text && !pass.empty()) WriteOut("\n" + FormatParagraph("", pass, OutputWidth()));
    return {};
  }
  for (const std::string& failure : std::span(verdict.failures).first(verdict.failures.size() - 1))
    Warn(Printable(failure));
  return Status(Printable(verdict.failures.back()));
}

}  // namespace tracerd
