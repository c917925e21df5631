// One importer for each family of events that is more than a row of analysis/rules/kernel.rules.
// A new one takes a file and a line in each of these two lists.

#ifndef TRACERD_ANALYSIS_IMPORTERS_IMPORTERS_H_
#define TRACERD_ANALYSIS_IMPORTERS_IMPORTERS_H_

#include <memory>
#include <vector>

#include "analysis/importers/import_context.h"
#include "analysis/rules/rules.h"

namespace tracerd {

std::unique_ptr<Importer> MakeAppImporter(ImportContext* context);
std::unique_ptr<Importer> MakeAtraceImporter(ImportContext* context);
std::unique_ptr<Importer> MakeBufferImporter(ImportContext* context);
std::unique_ptr<Importer> MakeCallImporter(ImportContext* context);
std::unique_ptr<Importer> MakeCgroupImporter(ImportContext* context);
std::unique_ptr<Importer> MakeGaugeImporter(ImportContext* context);
std::unique_ptr<Importer> MakeHeapProfileImporter(ImportContext* context);
std::unique_ptr<Importer> MakeInventoryImporter(ImportContext* context);
std::unique_ptr<Importer> MakeLmkdImporter(ImportContext* context);
std::unique_ptr<Importer> MakeMaliImporter(ImportContext* context);
std::unique_ptr<Importer> MakeOomDumpImporter(ImportContext* context);
std::unique_ptr<Importer> MakePageSampleImporter(ImportContext* context);
std::unique_ptr<Importer> MakePerfSampleImporter(ImportContext* context);
std::unique_ptr<Importer> MakePollImporter(ImportContext* context);
std::unique_ptr<Importer> MakeReclaimImporter(ImportContext* context);
std::unique_ptr<Importer> MakeRssImporter(ImportContext* context);
std::unique_ptr<Importer> MakeSchedImporter(ImportContext* context);
std::unique_ptr<Importer> MakeSignalImporter(ImportContext* context);
std::unique_ptr<Importer> MakeTaskImporter(ImportContext* context);

std::unique_ptr<Importer> MakeBinderImporter(ImportContext* context);
std::unique_ptr<Importer> MakeCmaImporter(ImportContext* context);
std::unique_ptr<Importer> MakeDevicePollImporter(ImportContext* context);
std::unique_ptr<Importer> MakeDrmJobImporter(ImportContext* context);
std::unique_ptr<Importer> MakeFenceImporter(ImportContext* context);
std::unique_ptr<Importer> MakeGpuTimingImporter(ImportContext* context);
std::unique_ptr<Importer> MakeTrackEventImporter(ImportContext* context);
// The set must outlive it.
std::unique_ptr<Importer> MakeRuleImporter(ImportContext* context, const RuleSet& set);

inline std::vector<std::unique_ptr<Importer>> MakeImporters(ImportContext* context,
                                                            const RuleSet* user_rules = nullptr) {
  std::vector<std::unique_ptr<Importer>> importers;
  // Tasks come first: the others look up the threads that it starts. A poll's RSS comes before its
  // PSS, which is read against it. A victim is marked before its teardown begins.
  for (const auto make :
       {MakeTaskImporter, MakeBufferImporter, MakeGaugeImporter, MakeSignalImporter,
        MakeRssImporter, MakePollImporter, MakeReclaimImporter, MakeCgroupImporter,
        MakeInventoryImporter, MakePageSampleImporter, MakePerfSampleImporter,
        MakeHeapProfileImporter, MakeLmkdImporter, MakeAppImporter, MakeOomDumpImporter})
    importers.push_back(make(context));
  // Those above tell of memory and kills, where one CPU's early events are better than none.
  context->SetCoverage(ImportContext::Coverage::kOnceCovered);
  for (const auto make :
       {MakeSchedImporter, MakeAtraceImporter, MakeCallImporter, MakeMaliImporter,
        MakeBinderImporter, MakeCmaImporter, MakeDevicePollImporter, MakeDrmJobImporter,
        MakeFenceImporter, MakeGpuTimingImporter, MakeTrackEventImporter})
    importers.push_back(make(context));
  importers.push_back(MakeRuleImporter(context, KernelRules()));
  if (user_rules != nullptr) importers.push_back(MakeRuleImporter(context, *user_rules));
  return importers;
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_IMPORTERS_H_
