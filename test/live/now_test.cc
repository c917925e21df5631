// `tracerq now` and `tracerd memory --once`, on this machine's kernel.

#include "test/live/bpf_fixture.h"

namespace tracerd {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class LiveNow : public LiveBpfTest {
 protected:
  // Begins a script in which `hold NAME KIND NUMBER` starts a hog of that name.
  static constexpr const char* kHold = R"sh(hold() {
      cp $PROJECT/test/hog $1; rm -f taken; ./"$@" & wait_for test -e taken; }
    )sh";

  // Of now.pftrace.
  std::string Holder(const std::string& pattern) const {
    return Trace("now").Rows(
        "select cast(round(size / 1048576.0) as int), description from memory_holder where name "
        "glob '" +
        pattern + "'");
  }
};

TEST_F(LiveNow, TheKernelsObjectsAreTheirHolders) {
  Sh(std::string(kHold) +
     R"(tracerd memory --once -o before.pftrace
    hold deaf udp 100; hold mapper bpf-maps 100; hold piper pipes 100; hold lazy count-of-zombies 2000
    tracerd memory --once -o now.pftrace)");
  EXPECT_THAT(Holder("deaf*"), ContainsRegex("^(9[0-9]|10[0-5]) the queues of 20 UDP sockets$"));
  EXPECT_THAT(Holder("mapper*"), ContainsRegex("^10[0-9] 10 BPF maps `flow_table`$"));
  EXPECT_EQ(Holder("piper*"), "100 unread data in 100 pipes");
  EXPECT_THAT(Holder("lazy*"), HasSubstr("2,000 zombies"));
  // A machine may have maps of its own that are hidden from this process. Ours count only once.
  const std::string of_unknown_maps =
      "select coalesce(sum(size), 0) from memory_holder where name glob '*prealloc_init*'";
  EXPECT_LT(Trace("now").Number(of_unknown_maps),
            Trace("before").Number(of_unknown_maps) + (1 << 20));
  EXPECT_EQ(Holder("announcer*"), "");
}

TEST_F(LiveNow, ACachedFileHasItsPathTheSizeThatFincoreGivesAndItsHolder) {
  const std::string cached = Sh(std::string(kHold) + R"(hold logger cached 200
    tracerd memory --once -o now.pftrace; fincore --bytes --noheadings --output RES log
    rm log; tracerd memory --once -o deleted.pftrace)");
  const std::string path = Sh("pwd -P") + "/log";
  EXPECT_EQ(Trace("now").Rows("select size, error, holders glob 'logger*' from memory_owner where "
                              "ts = trace_end() and name = '" +
                              path + "'"),
            cached + " 0 1");
  EXPECT_THAT(Sh("tracerq now deleted.pftrace --process logger"),
              ContainsRegex(R"(/log \(deleted\) .* held open by logger)"));
}

TEST_F(LiveNow, PagesHaveTheirHolderWhateverBecameOfWhoBroughtThem) {
  Sh(R"(grow() { cp $PROJECT/test/grower $1; rm -f taken; ./"$@" & wait_for test -e taken; }
    grow deaf abandoned 100; grow splicer spliced 100; grow lazy lazy-free 100; grow locker locked 100
    tracerd memory --once -o now.pftrace)");
  EXPECT_THAT(Holder("deaf*"), ContainsRegex("^1[01][0-9] the queues of 800 Unix sockets$"));
  EXPECT_THAT(Holder("splicer*"), ContainsRegex("^([12] .*)?$"));
  EXPECT_THAT(Holder("lazy*"), ContainsRegex("^10[01] freed pages that the kernel can drop$"));
  EXPECT_THAT(Holder(Sh("pwd -P") + "/index"),
              ContainsRegex("^100 cached, held by locker .*, all of it locked$"));
}

TEST_F(LiveNow, InAPidNamespaceHoldersHaveItsOwnIds) {
  Sh(std::string(kHold) + R"(hold outsider pipes 50
    unshare --pid --fork --mount-proc sh -c 'rm taken; hog pipes 100 & until [ -e taken ]; do :; done
      echo $! >pid; tracerd memory --once -o now.pftrace')");
  EXPECT_EQ(Holder("hog (pid " + Sh("cat pid") + ")"), "100 unread data in 100 pipes");
  EXPECT_EQ(Holder("outsider*"), "");
}

TEST_F(LiveNow, ItIsOneScreenAPageOrJson) {
  const std::string text = Sh(std::string(kHold) + R"(hold sharer mapping 600
    tracerq now -o now.html; tracerq now --format json --process sharer >now.json)");
  EXPECT_THAT(text, ContainsRegex(R"(sharer \(pid [0-9]+\) +60[0-2].. MiB  one shared segment)"));
  EXPECT_LE(std::ranges::count(text, '\n'), 40);
  EXPECT_EQ(
      Sh(R"sh(jq -r '.sections[] | select(.id == "holders") | .rows[] | select(.size_bytes > 1e8) | .what' now.json)sh"),
      "one shared segment");
  const Outcome page = Browse("now.html");
  EXPECT_THAT(page.out, HasSubstr("one shared segment"));
  EXPECT_THAT(page.err, Not(HasSubstr("CONSOLE")));
}

TEST_F(LiveNow, WithoutRootItShowsWhatItCanAndTheServiceShowsAll) {
  Sh(std::string(kHold) + R"(hold piper pipes 100; hold heap children 80
    chmod 777 .; as_user 4321 4321 memory --once -o now.pftrace
    serve --group 4321; as_user 4321 4321 memory --once -o served.pftrace)");
  EXPECT_THAT(Holder("heap, 4* processes"), ContainsRegex("^[89][0-9] "));
  EXPECT_THAT(Sh("tracerq now now.pftrace | tail -n 2"),
              ContainsRegex("^Without root or the service[^\n]*$"));
  const std::string served = Sh("tracerq now served.pftrace --process piper");
  EXPECT_THAT(served, HasSubstr("unread data in 100 pipes"));
  EXPECT_THAT(served, Not(HasSubstr("Without root")));
}

TEST_F(LiveNow, MistakesAreNamed) {
  EXPECT_THAT(Try("tracerq now --process no-such-program").err,
              HasSubstr("this machine has no process"));
  EXPECT_THAT(Try("cp $PROJECT/analysis/tracerq .; PATH=/nowhere ./tracerq now").err,
              HasSubstr("this needs tracerd, beside tracerq or on the PATH"));
  for (const std::string flags : {"memory -t 1s", "sched", "memory -- true"})
    EXPECT_EQ(Try("tracerd --once " + flags).status, 2) << flags;
}

}  // namespace

}  // namespace tracerd
