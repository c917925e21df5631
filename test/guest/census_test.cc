// What `tracerq now` must say of memory that is older than tracerd, in the scenarios `owners` and
// `census`. And what becomes of sampled pages in `moves`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/report/memory/present_report.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

constexpr double kMebibyte = 1 << 20;

bool HasBpf() { return !GuestIs("armv7"); }

struct Moment {
  // "SCENARIO/NAME".
  std::string trace;
  // Of the holder's name, a colon and what is said of it.
  std::string pattern;
  // What the road without BPF must find too.
  std::string category;
  std::string cgroup;
  // Zero for what the scenario has measured.
  double mebibytes = 100;
};

void PrintTo(const Moment& moment, std::ostream* out) { *out << moment.trace; }

class Census : public testing::TestWithParam<Moment> {
 protected:
  void SetUp() override {
    const std::string& name = GetParam().trace;
    const bool is_ruled_out = (name.ends_with("huge") && !GuestIs("x86_64")) ||
                              (name.ends_with("page-tables") && GuestIs("armv7")) ||
                              (name.ends_with("dying") && !KeepsRemovedCgroups());
    if (is_ruled_out) GTEST_SKIP() << "this guest cannot take memory that way";
    mebibytes_ = GetParam().mebibytes != 0 ? GetParam().mebibytes
                                           : std::stod(GuestText(name + ".kb")) / 1024;
  }

  // The largest holder that is neither the neighbour nor the guest's own files.
  static std::string Culprit(const std::string& columns) {
    return "select " + columns +
           " from memory_holder left join cgroup on cgroup.id = cgroup_id "
           "where name not glob 'neighbour*' and name not glob '*/bin*' and name not glob "
           "'*/modules*' "
           "and name != 'other files on tmpfs' and (size > 50 << 20 or upid is not null or error "
           "is null) order by rank limit 1";
  }

  double mebibytes_ = 0;
};

TEST_P(Census, NamesTheHolderAndItsSize) {
  if (!HasBpf()) GTEST_SKIP() << "this guest has no BPF";
  const QueryableTrace trace = GuestTrace(GetParam().trace + ".now");
  EXPECT_EQ(trace.Rows("select str_value from metadata where name = 'census_source'"), "BPF");
  EXPECT_THAT(trace.Rows(Culprit("name || ': ' || description")), MatchesRegex(GetParam().pattern));
  // The kernel's count of objects leaves out their process's heap.
  const int64_t size = GetParam().mebibytes != 0
                           ? trace.Number(Culprit("size"))
                           : trace.Number("select max(size) from holder_part where rank = (" +
                                          Culprit("rank") + ") and count > 1");
  EXPECT_NEAR(static_cast<double>(size) / kMebibyte, mebibytes_, 0.15 * mebibytes_);
  EXPECT_EQ(trace.Troubles(), "");
  if (mebibytes_ < 64 || GetParam().category == "page_cache") return;
  const Report report = trace.ReportBy(BuildPresentReport);
  ASSERT_GE(report.observations.size(), 2);
  EXPECT_EQ(report.observations[1].facts.Text("holder"), trace.Rows(Culprit("name")));
}

TEST_P(Census, WithoutBpfItHasTheKindAndTheCgroup) {
  const QueryableTrace trace = GuestTrace(GetParam().trace + ".flags");
  EXPECT_EQ(trace.Rows("select str_value from metadata where name = 'census_source'"),
            "/proc/kpageflags");
  EXPECT_THAT(trace.Rows(Culprit("category")), MatchesRegex(GetParam().category));
  // Version 1 has one figure for all of a cgroup's kernel memory.
  if (HasCgroupsOfVersion2() || GetParam().category == "shmem" ||
      GetParam().category == "page_cache") {
    EXPECT_EQ(trace.Rows(Culprit("coalesce(path, '')")), GetParam().cgroup);
  }
}

constexpr const char* kSlab = "slab_unreclaimable";

INSTANTIATE_TEST_SUITE_P(
    Guest, Census,
    testing::Values(
        Moment{"owners/tmpfs", "/run/app/cache.db: on tmpfs", "shmem", "/tenant"},
        Moment{"owners/deleted", "/dev/shm/gone.log .deleted.: on tmpfs, held open by culprit.*",
               "shmem", "/tenant"},
        Moment{"owners/memfd", "culprit.*: the memfd `frames`", "shmem", "/tenant"},
        Moment{"owners/segment", "culprit.*: the System V segment.*", "shmem", "/tenant"},
        Moment{"owners/dentries", "negative dentries: .*", "slab_reclaimable", "/tenant"},
        Moment{"owners/page-tables", "culprit.*: page tables", "page_tables", "/tenant"},
        Moment{"owners/pipes", "culprit.*: unread data in 100 pipes", "unaccounted", "/tenant"},
        Moment{"owners/tcp", "culprit.*: the queues of [0-9]+ TCP sockets", "sockets", "/tenant"},
        Moment{"owners/unix", "culprit.*: the queues of [0-9]+ Unix sockets", "unaccounted",
               "/tenant"},
        Moment{"owners/udp", "culprit.*: the queues of 20 UDP sockets", kSlab, "/tenant"},
        Moment{"owners/bpf-maps", "culprit.*: 10 BPF maps `flow_table`", "vmalloc", "/tenant"},
        Moment{"owners/huge", "culprit.*: huge pages", "hugetlb", "/tenant", 96},
        Moment{"owners/swap", "culprit.*: swapped pages, compressed", "zram", "/tenant"},
        Moment{"owners/kmalloc", "the slab cache kmalloc-4k: .*", kSlab, ""},
        Moment{"owners/pages", "unlisted kernel memory: drivers' pages.*", "unaccounted", ""},
        Moment{"owners/vmalloc", "load_firmware_copy .t_leak.: .*", "vmalloc", ""},
        Moment{"census/cached",
               "/mnt/log: cached, 2[0-9].. MiB dirty. The kernel can drop the rest", "page_cache",
               "/keeper"},
        Moment{"census/rings", "culprit.*: 25 io_uring rings", "unaccounted", "/keeper"},
        Moment{"census/watches", "culprit.*: [0-9,]+ watches on files", "slab_reclaimable",
               "/keeper", 0},
        Moment{"census/threads", "culprit.*: .*[0-9],001 threads.*", "kernel_stacks|anon",
               "/keeper", 0},
        Moment{"census/zombies", "culprit.*: [0-9],000 zombies", kSlab, "/keeper", 0},
        Moment{"census/dying", "[0-9,]+ removed cgroups: .*", kSlab, "/jobs", 0}));

TEST(CensusOfIdleGuest, AccusesNobody) {
  for (const Observation& finding :
       GuestTrace("owners/idle.now").ReportBy(BuildPresentReport).observations)
    EXPECT_THAT(finding.sentence, ContainsRegex("^The machine has|on tmpfs"));
}

TEST(CensusOfACgroup, HasItsWorkingSetAndWhatCanBeReclaimed) {
  const QueryableTrace trace = QueryableTrace::FromFile(GuestPath("census/cached.now.pftrace"),
                                                        WindowRequest{.cgroup = "/keeper"});
  EXPECT_THAT(trace.ReportBy(BuildPresentReport).observations.at(0).sentence,
              MatchesRegex("/keeper uses 10[0-9].. MiB, and has no limit .* and 7[0-9].. MiB could "
                           "be reclaimed at once."));
  EXPECT_THAT(trace.Rows("select name from memory_holder"), Not(HasSubstr("neighbour")));
}

double HeldByWriter(const std::string& name) {
  return static_cast<double>(GuestTrace(name).Number(
             "select coalesce(sum(change), 0) from page_sample join process using (upid) where "
             "category = 'shmem' and program = 'writer'")) /
         kMebibyte;
}

TEST(Moves, AFileKeepsItsWriterThroughCompactionUntilItIsDeleted) {
  if (!HasBpf()) GTEST_SKIP() << "this guest has no BPF";
  const int64_t page_size =
      GuestTrace("moves/kept")
          .Number("select int_value from metadata where name = 'system_page_size'");
  ASSERT_GT(std::stoll(GuestText("moves/moved_pages")) * page_size, 16 << 20);
  EXPECT_NEAR(HeldByWriter("moves/kept"), 64, 8);
  EXPECT_LT(HeldByWriter("moves/deleted"), 1);
}

TEST(Moves, AHeapKeepsItsCodeInHugePages) {
  if (!GuestIs("x86_64")) GTEST_SKIP() << "this guest's huge pages are too large";
  if (!GuestIsAtLeast(6, 1)) GTEST_SKIP() << "this kernel has no MADV_COLLAPSE";
  ASSERT_GT(std::stoll(GuestText("moves/huge_kb")), 32 << 10);
  const QueryableTrace trace = GuestTrace("moves/collapsed");
  EXPECT_NEAR(
      static_cast<double>(trace.Number(
          "select sum(size) from memory_site where stack_str(callsite_id) glob '*SaveInvoice*'")) /
          kMebibyte,
      48, 7);
  EXPECT_EQ(trace.Rows("select category from main_owner where growth > 16 << 20"), "anon");
}

}  // namespace

}  // namespace tracerd
