// One importer for each family of events. A new one takes a file and a line in each of these two.

#ifndef TRACERD_ANALYSIS_IMPORTERS_IMPORTERS_H_
#define TRACERD_ANALYSIS_IMPORTERS_IMPORTERS_H_

#include <memory>
#include <vector>

#include "analysis/importers/import_context.h"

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
std::unique_ptr<Importer> MakePageSampleImporter(ImportContext* context);
std::unique_ptr<Importer> MakePerfSampleImporter(ImportContext* context);
std::unique_ptr<Importer> MakePollImporter(ImportContext* context);
std::unique_ptr<Importer> MakeReclaimImporter(ImportContext* context);
std::unique_ptr<Importer> MakeRssImporter(ImportContext* context);
std::unique_ptr<Importer> MakeSchedImporter(ImportContext* context);
std::unique_ptr<Importer> MakeSignalImporter(ImportContext* context);
std::unique_ptr<Importer> MakeTaskImporter(ImportContext* context);

inline std::vector<std::unique_ptr<Importer>> MakeImporters(ImportContext* context) {
  std::vector<std::unique_ptr<Importer>> importers;
  // Tasks come first: the others look up the threads that it starts. A poll's RSS comes before its
  // PSS, which is read against it.
  for (const auto make :
       {MakeTaskImporter, MakeAtraceImporter, MakeBufferImporter, MakeCallImporter,
        MakeGaugeImporter, MakeMaliImporter, MakeRssImporter, MakePollImporter, MakeReclaimImporter,
        MakeSchedImporter, MakeSignalImporter, MakeCgroupImporter, MakeInventoryImporter,
        MakePageSampleImporter, MakePerfSampleImporter, MakeHeapProfileImporter, MakeLmkdImporter,
        MakeAppImporter})
    importers.push_back(make(context));
  return importers;
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_IMPORTERS_H_
