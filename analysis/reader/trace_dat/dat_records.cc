#include "analysis/reader/trace_dat/dat_records.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"
#include "protos/varint.h"

// trace-cmd.h includes tracefs.h, which is not valid C++ and which it does not need.
#define _TRACE_FS_H
#include <trace-cmd/trace-cmd.h>

namespace tracerd {
namespace {

// In the pipe, the record follows it.
struct RecordHeader {
  uint64_t ts;
  int64_t lost_events;
  uint32_t cpu;
  uint32_t size;
};

// A record's length is 32 bits, but no kernel makes one that is nearly this long.
constexpr size_t kMaxRecordSize = 1 << 20;
constexpr size_t kBatchSize = 64 << 10;

// The child's descriptors. Its standard output and error both take the library's complaints.
constexpr int kRecordsFd = STDIN_FILENO;

enum ChildStatus { kChildDone = 0, kChildFailed = 1 };

void Send(std::string* batch) {
  if (!WriteAll(kRecordsFd, *batch, "the pipe").ok()) _exit(kChildFailed);
  batch->clear();
}

int OnRecord(tracecmd_input*, tep_record* record, int cpu, void* context) {
  auto* const batch = static_cast<std::string*>(context);
  const RecordHeader header{record->ts, record->missed_events, static_cast<uint32_t>(cpu),
                            static_cast<uint32_t>(record->size)};
  if (header.size > kMaxRecordSize) {
    dprintf(STDERR_FILENO, "a record has an impossible length\n");
    return 0;
  }
  batch->append(reinterpret_cast<const char*>(&header), sizeof(header));
  batch->append(static_cast<const char*>(record->data), header.size);
  if (batch->size() >= kBatchSize) Send(batch);
  return 0;
}

// The library reads only from a file.
Result<UniqueFd> OpenForLibrary(const TraceBytes& file) {
  if (!file.path().empty()) return OpenFile(file.path(), O_RDONLY);
  UniqueFd copy(memfd_create("trace.dat", 0));
  RETURN_IF_ERROR(WriteAll(copy.get(), file.bytes(), "a copy of it"));
  lseek(copy.get(), 0, SEEK_SET);
  return copy;
}

ChildStatus SendRecords(int fd) {
  // It warns of each `print fmt` that it can't parse, and none of those is used here.
  tracecmd_set_loglevel(TEP_LOG_NONE);
  tracecmd_input* const top = tracecmd_open_fd(fd, TRACECMD_FL_LOAD_NO_PLUGINS);
  if (top == nullptr) return kChildFailed;
  // A warning is its only sign that it gave up on a CPU's data.
  tracecmd_set_loglevel(TEP_LOG_WARNING);
  std::vector<tracecmd_input*> instances = {top};
  for (int i = 0; i < tracecmd_buffer_instances(top); ++i)
    instances.push_back(tracecmd_buffer_instance_handle(top, i));
  ChildStatus status = kChildDone;
  std::string batch;
  for (tracecmd_input* const instance : instances) {
    if (instance == nullptr || tracecmd_iterate_events(instance, nullptr, 0, OnRecord, &batch) < 0)
      status = kChildFailed;
    Send(&batch);
  }
  return status;
}

[[noreturn]] void RunChild(const TraceBytes& file, int records_fd, int complaints_fd) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGBUS, SIG_DFL);
  // Far more than any sound file takes, for a damaged one that sends the library round in circles.
  const rlim_t seconds = 20 + file.bytes().size() / (100 << 10);
  const rlimit cpu_time{seconds, seconds};
  setrlimit(RLIMIT_CPU, &cpu_time);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // What the parent has yet to print is not a complaint.
  __fpurge(stdout);
  dup2(complaints_fd, STDOUT_FILENO);
  dup2(complaints_fd, STDERR_FILENO);
  const Result<UniqueFd> input = OpenForLibrary(file);
  if (!input.ok()) {
    dprintf(STDERR_FILENO, "%s\n", input.status().message().c_str());
    _exit(kChildFailed);
  }
  dup2(records_fd, kRecordsFd);
  // Another thread's pipe must not stay open in this process.
  constexpr int kInputFd = STDERR_FILENO + 1;
  dup2(input->get(), kInputFd);
  closefrom(kInputFd + 1);
  const ChildStatus status = SendRecords(kInputFd);
  fflush(stdout);
  _exit(status);
}

void Receive(int fd, const std::function<void(const DatRecord&)>& visit) {
  std::vector<char> buffer(2 * kMaxRecordSize);
  size_t held = 0;
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer.data() + held, buffer.size() - held));
    if (got <= 0) return;
    std::string_view rest(buffer.data(), held + got);
    while (rest.size() >= sizeof(RecordHeader)) {
      const auto header = LoadUnaligned<RecordHeader>(rest.data());
      if (header.size > rest.size() - sizeof(header)) break;
      visit({header.ts, header.cpu, header.lost_events, rest.substr(sizeof(header), header.size)});
      rest.remove_prefix(sizeof(header) + header.size);
    }
    std::memmove(buffer.data(), rest.data(), rest.size());
    held = rest.size();
  }
}

std::string FirstLineOf(int fd) {
  char text[200];
  const ssize_t size = pread(fd, text, sizeof(text), 0);
  const std::string_view lines = Trim({text, static_cast<size_t>(std::max<ssize_t>(size, 0))});
  return Printable(lines.substr(0, lines.find('\n')));
}

}  // namespace

Status ReadDatRecords(const TraceBytes& file, const std::function<void(const DatRecord&)>& visit) {
  const UniqueFd complaints(memfd_create("complaints", MFD_CLOEXEC));
  int ends[2];
  if (!complaints.valid() || pipe2(ends, O_CLOEXEC) != 0) return ErrnoError("cannot make a pipe");
  const UniqueFd read_end(ends[0]);
  UniqueFd write_end(ends[1]);
  // With more room, the two processes seldom wait for each other.
  fcntl(read_end.get(), F_SETPIPE_SZ, kMaxRecordSize);
  const pid_t child = fork();
  if (child < 0) return ErrnoError("cannot start a process for libtracecmd");
  if (child == 0) RunChild(file, write_end.get(), complaints.get());
  write_end = {};
  Receive(read_end.get(), visit);

  const int wait_status = WaitFor(child);
  if (const std::string complaint = FirstLineOf(complaints.get()); !complaint.empty())
    return Error("libtracecmd says: {}", complaint);
  if (wait_status == 0) return {};
  if (ShellStatusOf(wait_status) == kChildFailed) return Error("libtracecmd cannot read it");
  return Error("libtracecmd {}", DescribeExit(wait_status));
}

}  // namespace tracerd
