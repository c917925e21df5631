// What tracerq passes on from a trace that has secrets in it, and who may read that.

#include <fmt/format.h>
#include <sys/xattr.h>
#include <zlib.h>

#include "test/memory_packets.h"
#include "test/page_builder.h"
#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// `arguments` are in the text format, between commas.
std::string Process(double seconds, int pid, int parent, const std::string& arguments) {
  return fmt::format(
      "packet {{ timestamp: {0} process_tree {{ processes {{ pid: {1} ppid: {2} uid: {1} "
      "cmdline: [{3}] }} }} }}\n",
      TextTime(seconds), pid, parent, arguments);
}

std::string Size(double seconds, int pid, int mebibytes) {
  return fmt::format(
      "packet {{ timestamp: {} process_stats {{ processes {{ pid: {} rss_anon_kb: {} }} }} }}\n",
      TextTime(seconds), pid, mebibytes << 10);
}

std::string Event(double seconds, int pid, const std::string& payload) {
  return TextEvent(TextTime(seconds), pid, payload);
}

// A stack of one frame, with the process's ID for all its IDs, and a sample and a block at it.
std::string Stack(int pid, const std::string& function) {
  return fmt::format(R"(
    packet {{ interned_data {{
      mapping_paths {{ iid: {0} str: "{1}.so" }} build_ids {{ iid: {0} str: "{1}" }}
      function_names {{ iid: {0} str: "{1}" }} source_paths {{ iid: {0} str: "{1}.c" }}
      mappings {{ iid: {0} build_id: {0} path_string_ids: {0} }}
      frames {{ iid: {0} function_name_id: {0} mapping_id: {0} source_path_iid: {0} line_number: 1 }}
      callstacks {{ iid: {0} frame_ids: {0} }} }} }}
    packet {{ timestamp: {2} perf_sample {{ pid: {0} tid: {0} callstack_iid: {0} }} }}
    packet {{ timestamp: {2} profile_packet {{ process_dumps {{ pid: {0}
      samples {{ callstack_id: {0} self_allocated: 9000000 alloc_count: 1 }} }} }} }}
    packet {{ module_symbols {{ path: "/{1}.so" build_id: "{1}" }} }})",
                     pid, function, TextTime(3));
}

// As a release that masked nothing recorded it. No pattern can know "hunter2".
std::string TraceWithCredentials() {
  std::string text = TextOwn(
      1, "subject { command: ['deploy', 'hunter2', '--password', 'two SECRET'] command_pid: 11 }");
  int pid = 10;
  for (const char* const arguments :
       {"'app', 'postgres://bob:SECRET@db/x'", "'app', '-pSECRET'", "'app', '--token=SECRET'",
        "'app', '--password', 'two SECRET'", "'app', 'hunter2'", "'app', '--shard', '2'",
        "'sh', '-c', 'login-tool hunter2 --token SECRET'", "'node', '--login', 'hunter2', 'a.js'",
        "'title: hunter2 --token=SECRET'"}) {
    ++pid;
    text += Process(1, pid, 1, arguments) + Size(1, pid, 1) + Size(2, pid, 100 + pid) +
            Stack(pid, "Allocate") + Size(4, pid, 200 + pid);
  }
  return text + Event(1, 0, "sched_switch { prev_pid: 0 next_pid: 11 }") +
         Event(4, 11, "sched_switch { prev_pid: 11 next_pid: 0 }");
}

// All that is not the shop's has "PRIVATE" in it. The shop, 20, is a child of the recorded command,
// and its ID was another's before.
std::string TraceWithBystanders() {
  return TextOwn(1, "subject { command: ['/bin/boss', 'PRIVATE-word'] command_pid: 10 }") +
         Process(1, 10, 1, "'/PRIVATE/boss', 'PRIVATE-word'") +
         Process(1, 20, 1, "'earlier', 'PRIVATE-word'") + Process(1, 30, 1, "'title: PRIVATE'") +
         Event(1.1, 20, "sched_process_exec { pid: 20 old_pid: 20 filename: '/PRIVATE/earlier' }") +
         Event(1.2, 20, "sched_process_exit { pid: 20 }") +
         Event(1.3, 10, "sched_process_free { pid: 20 }") +
         Event(1.4, 10, "task_newtask { pid: 20 clone_flags: 0 }") +
         Process(1.5, 20, 10, "'/PRIVATE/boss', 'PRIVATE-word'") +
         Event(1.6, 20, "sched_process_exec { pid: 20 old_pid: 20 filename: '/bin/shop' }") +
         Process(1.7, 20, 10, "'/bin/shop', '--shard', '2'") + Size(2, 20, 50) + Size(2, 30, 70) +
         TextOwn(2, "process_cgroup { pid: 20 path: '/web/shop' }") +
         TextOwn(2, "process_cgroup { pid: 30 path: '/web/PRIVATE' }") +
         TextCgroup(2, "/web", 120, 0) + TextCgroup(2, "/web/shop", 50, 0) +
         TextCgroup(2, "/web/PRIVATE", 70, 0) + TextSampling(2) +
         TextPageOwner(2, 1, 4, "pipe_write", "pid: 20 since_ts: 1900000000 cgroup: '/web/shop'") +
         TextPageOwner(2, 2, 8, "pipe_write", "pid: 31 name: 'gone' cgroup: '/web/PRIVATE'") +
         TextOwn(2, "memory_note: 'The mount /PRIVATE/fuse did not answer.'") +
         TextInventory(2, TextItem("TMPFS_FILE", "/tmp/PRIVATE", 9) +
                              TextItem("SLAB_CACHE", "dentry", 5) +
                              "item { kind: MEMFD name: 'PRIVATE' size: 1 holder_pid: 30 }"
                              "item { kind: MEMFD name: 'basket' size: 1 holder_pid: 20 }") +
         "packet { packages_list { packages { name: 'com.PRIVATE' uid: 10050 } } }" +
         Stack(30, "PRIVATE_function") + Stack(20, "AddToBasket") +
         Event(4, 0, "cpu_idle { state: 1 }");
}

class SecretsTest : public ShellTest {
 protected:
  void SetUp() override {
    ShellTest::SetUp();
    Write("old", EncodeTrace(TraceWithCredentials()));
  }

  // Every byte of an export's packets, which the file has compressed.
  std::string Unpacked(const std::string& name) const {
    std::string packets;
    const std::string bytes = Read(name);
    for (const ProtoView& packet : DecodeTrace(bytes).Messages("packet")) {
      if (packet.Has("compressed_packets")) packets += Inflate(packet.String("compressed_packets"));
    }
    EXPECT_NE(packets, "");
    return bytes + packets;
  }

  // Of the files and folders that the script has made or changed in out/, with a umask of 022.
  std::string ModesAfter(const std::string& script) const {
    return Sh("umask 022; mkdir -p out; cd out\n" + script +
              "\nfind . -mindepth 1 -printf '%y%m\\n' | sort -u | xargs; cd ..; rm -r out");
  }

 private:
  static std::string Inflate(const std::string& packed) {
    std::string plain(1 << 20, '\0');
    uLongf size = plain.size();
    EXPECT_EQ(uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                         reinterpret_cast<const Bytef*>(packed.data()), packed.size()),
              Z_OK);
    return plain.substr(0, size);
  }
};

TEST_F(SecretsTest, NoReportNamesAProcessByASecret) {
  Write("empty", EncodeTrace(Process(1, 5, 1, "'init'") + Size(1, 5, 1) + Size(4, 5, 1)));
  for (const std::string command :
       {"tracerq report --all old", "tracerq report old --format json", "tracerq report old -o -",
        "tracerq report old empty --format json", "tracerq diff empty old",
        "tracerq diff empty old --format json", "tracerq export --format folded old",
        "tracerq export --format pprof old | gunzip",
        "tracerq export --format folded --keep-command-lines old",
        "tracerq query old 'select program, display_name from process'"}) {
    const Outcome outcome = Try(command);
    EXPECT_THAT(outcome.out + outcome.err,
                AllOf(HasSubstr("app"), Not(HasSubstr("SECRET")), Not(HasSubstr("hunter2"))))
        << command;
  }
  EXPECT_THAT(Sh("tracerq report --all old"),
              AllOf(HasSubstr("app --shard 2"), HasSubstr("node a.js"),
                    HasSubstr("`deploy ... --password ...`")));
  Write("renamed", EncodeTrace(Process(1, 5, 1, "'perl'") +
                               Event(2, 5, "task_rename { pid: 5 newcomm: 'app -pSECRET' }")));
  EXPECT_EQ(QueryableTrace::FromFile(Path("renamed"))
                .Rows("select thread.name, display_name from thread join process using (upid) "
                      "where tid = 5"),
            "app -p*** perl");
  EXPECT_THAT(Sh("tracerq info old"), HasSubstr("deploy hunter2 --password '***'\n"));
}

TEST_F(SecretsTest, AnExportMasksTheCredentialsThatAQueryShows) {
  EXPECT_THAT(Sh("tracerq query old 'select cmdline from process'"), HasSubstr("-pSECRET"));
  const auto exports_with = [&](const std::string& flags) {
    Sh(
        fmt::format("rm -rf csv perfetto cut; for format in sqlite csv perfetto; do "
                    "tracerq export --format $format old -o $format {0}; done; "
                    "tracerq export --format perfetto --from 1s old -o cut {0}",
                    flags));
    return std::vector{Read("sqlite"), Sh("cat csv/*"), Unpacked("perfetto"), Unpacked("cut")};
  };
  EXPECT_THAT(exports_with(""),
              testing::Each(AllOf(HasSubstr("postgres://bob:***@db/x"), Not(HasSubstr("SECRET")))));
  EXPECT_THAT(exports_with("--keep-command-lines"),
              testing::Each(HasSubstr("postgres://bob:SECRET@db/x")));
}

TEST_F(SecretsTest, OnlyTheEventsThemselvesShowATitleInAThreadsName) {
  Write("titled",
        EncodeTrace(
            Process(1, 5, 1, "'perl'") + Process(1, 9, 1, "'shop'") +
            "packet { process_tree { threads { tid: 6 tgid: 5 name: 'a://:SECRET' } } }" +
            "packet { process_tree { processes { pid: 4 cmdline_is_comm: true cmdline: 'z=SECRET' "
            "} } }" +
            Event(2, 5, "task_rename { pid: 5 oldcomm: 'perl' newcomm: 'b://:SECRET' }") +
            Event(2.5, 5,
                  "generic { event_name: 'own' field { name: 'comm' str_value: 'c=SECRET' } }") +
            fmt::format(R"(packet {{ ftrace_events {{ cpu: 1 compact_sched {{
              intern_table: ['kworker/0:1', 'd=SECRET'] switch_timestamp: [{}, 1000]
              switch_prev_state: [0, 0] switch_next_pid: [7, 8] switch_next_prio: [120, 120]
              switch_next_comm_index: [0, 1] }} }} }})",
                        TextTime(3)) +
            TextSampling(3) + TextPageOwner(3, 1, 4, "pipe_write", "pid: 31 name: 'e=SECRET'") +
            Event(4, 9, "sched_waking { pid: 5 comm: 'b://:SECRET' }")));
  EXPECT_EQ(QueryableTrace::FromFile(Path("titled"))
                .Rows("select thread.name, process.name, display_name from thread join process "
                      "using (upid) where tid = 5"),
            "b://*** b://*** perl");
  EXPECT_THAT(Sh("tracerq text titled"), HasSubstr("newcomm=b://:SECRET"));
  EXPECT_THAT(Sh("tracerq query titled 'select * from \"task/task_rename\"'"), HasSubstr("SECRET"));

  const auto exports_with = [&](const std::string& flags) {
    Sh(
        fmt::format("rm -rf csv perfetto cut; for format in sqlite csv perfetto; do "
                    "tracerq export --format $format titled -o $format {0}; done; "
                    "tracerq export --format perfetto --process shop titled -o cut {0}",
                    flags));
    return std::vector{Read("sqlite"), Sh("cat csv/*"), Unpacked("perfetto"), Unpacked("cut")};
  };
  EXPECT_THAT(exports_with(""),
              testing::Each(AllOf(HasSubstr("b://***"), HasSubstr("d=***"),
                                  HasSubstr("kworker/0:1"), Not(HasSubstr("SECRET")))));
  EXPECT_THAT(exports_with("--keep-command-lines"),
              testing::Each(AllOf(HasSubstr("b://:SECRET"), HasSubstr("d=SECRET"))));
}

TEST_F(SecretsTest, AnExportOfSomeProcessesHasNothingPrivateOfOthers) {
  Write("all", EncodeTrace(TraceWithBystanders()));
  Sh("tracerq export --format perfetto all -o whole");
  EXPECT_THAT(Unpacked("whole"), HasSubstr("PRIVATE"));
  for (const std::string choice :
       {"--process shop", "--cgroup /web/shop", "--process shop --from 1.5s --to 2.5s"}) {
    SCOPED_TRACE(choice);
    Sh("tracerq export --format perfetto all >part " + choice);
    EXPECT_THAT(Unpacked("part"), Not(HasSubstr("PRIVATE")));
    const QueryableTrace part = QueryableTrace::FromFile(Path("part"));
    EXPECT_EQ(part.Troubles(), "");
    EXPECT_EQ(
        part.Rows(
            "select pid, cmdline, uid from process where pid in (10, 20, 30) and program is not "
            "'earlier' order by pid"),
        "10 boss NULL; 20 /bin/shop --shard 2 20; 30 title: NULL");
    EXPECT_EQ(part.Rows("select path from cgroup order by 1"), "/; /web; /web/shop");
    EXPECT_EQ(part.Rows("select stack_str(callsite_id) from perf_sample"), "AddToBasket");
    EXPECT_EQ(Sh("tracerq export --format folded part --kind heap --process shop"),
              "shop;AddToBasket 9000000");
    EXPECT_THAT(Unpacked("part"), AllOf(HasSubstr("basket"), HasSubstr("dentry")));
    EXPECT_EQ(part.model().memory.owners.size(), 1);
  }
}

TEST_F(SecretsTest, TheCgroupThatWasRecordedCanBeChosenToo) {
  Write("all", EncodeTrace(TextOwn(1, "subject { cgroup: '/web/shop' }") + TraceWithBystanders()));
  Sh("tracerq export --format perfetto all -o part --cgroup /web/shop");
  EXPECT_THAT(Unpacked("part"), Not(HasSubstr("PRIVATE")));
}

constexpr const char* kEveryOutput = R"sh(
  tracerq report ../old -o page.html >report.txt
  tracerq stalls ../old -o stalls.html >/dev/null
  tracerq report ../old --format json >report.json
  for format in sqlite csv perfetto pprof folded; do tracerq export --format $format ../old -o $format; done
  tracerq export --format folded --per-trace ../old -o each >/dev/null
  tracerq query ../old "vacuum into 'copy.db'; attach 'own.db' as own; pragma own.journal_mode = persist;
                        create table own.p as select * from process" >/dev/null
  test -e own.db-journal)sh";

TEST_F(SecretsTest, OutputsAreAsOpenAsTheirTraceIsToEveryone) {
  EXPECT_EQ(ModesAfter(std::string("chmod 600 ../old") + kEveryOutput), "d700 f600");
  // Its outputs may get another group.
  EXPECT_EQ(ModesAfter(std::string("chmod 640 ../old") + kEveryOutput), "d700 f600");
  Sh("chmod 644 old; chmod 755 .");
  EXPECT_EQ(ModesAfter("tracerq export --format csv ../old -o csv"), "d755 f644");
  EXPECT_EQ(ModesAfter("umask 0; tracerq export --format csv ../old -o csv"), "d755 f644");
  EXPECT_EQ(ModesAfter("umask 077; tracerq export --format csv ../old -o csv"), "d700 f600");
}

TEST_F(SecretsTest, ADefaultAclDoesNotOpenOutputs) {
  // Version 2, then everything for the owner, the group and the others.
  std::string acl = IntegerBytes(2, 4);
  for (const int tag : {0x01, 0x04, 0x20})
    acl += IntegerBytes(tag, 2) + IntegerBytes(7, 2) + IntegerBytes(UINT32_MAX, 4);
  Sh("mkdir out; chmod 600 old");
  ASSERT_EQ(setxattr(Path("out").c_str(), "system.posix_acl_default", acl.data(), acl.size(), 0),
            0);
  EXPECT_EQ(ModesAfter(kEveryOutput), "d700 f600");
}

TEST_F(SecretsTest, TheMostPrivateInputCounts) {
  Write("other", EncodeTrace(TraceWithBystanders()));
  Sh("chmod 644 old; chmod 600 other; mkdir -m 700 closed; cp -p old closed; ln -s closed/old "
     "link");
  for (const std::string command :
       {"tracerq report ../old ../other", "tracerq report ../closed", "tracerq report ../link",
        "tracerq report - <../other", "cat ../old | tracerq report -",
        "tracerq report <(cat ../old)"})
    EXPECT_EQ(ModesAfter(command + " -o page >/dev/null"), "f600") << command;
  EXPECT_EQ(ModesAfter("tracerq diff ../old ../other >diff"), "f600");
  EXPECT_EQ(ModesAfter("tracerq report ../closed/old -o ../closed/page >text"), "f600");
  EXPECT_EQ(ModesAfter("tracerq report - <../old -o page >/dev/null"), "f644");
}

TEST_F(SecretsTest, AnEarlierOutputDoesNotLeaveTheNewOneOpen) {
  Sh("chmod 600 old");
  for (const std::string command :
       {"report ../old", "export --format perfetto ../old", "export --format sqlite ../old"}) {
    // Whoever opened it while they could sees nothing new.
    EXPECT_EQ(ModesAfter("echo earlier >result; exec 3<result; tracerq " + command +
                         " -o result >/dev/null; test \"$(cat <&3)\" = earlier"),
              "f600")
        << command;
  }
  EXPECT_EQ(ModesAfter("seq 99999 >page; ln -s page link; tracerq report ../old -o link >/dev/null;"
                       "test -L link; rm link; test \"$(tail -n 1 page)\" != 99999"),
            "f600");
}

TEST_F(SecretsTest, AnOpenTraceChangesNoFilesMode) {
  Sh("chmod 644 old; chmod 755 .");
  EXPECT_EQ(ModesAfter("touch page text; chmod 660 page text; tracerq report ../old -o page >text"),
            "f660");
}

TEST_F(SecretsTest, ALogAndAnAttachedDatabaseKeepTheirModes) {
  EXPECT_EQ(ModesAfter(R"(chmod 600 ../old
    tracerq info ../old >>appended
    { echo start; tracerq info ../old; } >log
    tracerq query ../old "vacuum into 'own.db'" >/dev/null; chmod 644 own.db
    tracerq query ../old "attach 'own.db' as own; select * from own.process" >/dev/null)"),
            "f644");
}

}  // namespace
}  // namespace tracerd
