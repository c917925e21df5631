// Any bytes as a compressed file, an archive, or an archive that is compressed.

#include <cstdlib>

#include "analysis/reader/file_format.h"
#include "analysis/reader/limits.h"
#include "analysis/reader/unpack.h"

namespace tracerd {
namespace {

void Unpack(std::string_view bytes) {
  (void)MeasureZip(bytes);
  Result<std::shared_ptr<TraceBytes>> file = TraceBytes::CopyOf(bytes);
  if (IsCompressed(RecognizeFormat(bytes))) file = UnpackFile(bytes);
  if (!file.ok()) return;
  if ((*file)->size() > MaxDecompressedSize(bytes.size())) std::abort();
  if (IsArchive(RecognizeFormat((*file)->bytes()))) (void)ExtractTrace(**file);
}

}  // namespace
}  // namespace tracerd

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tracerd::Unpack({data, size});
  return 0;
}
