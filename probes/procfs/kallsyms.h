#ifndef TRACERD_PROBES_PROCFS_KALLSYMS_H_
#define TRACERD_PROBES_PROCFS_KALLSYMS_H_

#include <functional>
#include <istream>
#include <string>

#include "base/status.h"

namespace tracerd {

// Calls `read` with the kallsyms of that /proc. Fails, with the reason, if its addresses are
// hidden.
//
// With kptr_restrict at 2, as on Android, the kernel gives even root only zeros. Where it may, this
// sets it to 1 meanwhile, which shows them only to processes with CAP_SYSLOG.
Status ReadKallsyms(const std::string& proc_directory,
                    const std::function<void(std::istream&)>& read);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_KALLSYMS_H_
