// tracerq on compressed files and archives, as the real tools make them.

#include <fmt/format.h>

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Each packs its standard input.
constexpr const char* kCompressors[] = {"gzip",      "zstd", "zstd --long=28", "zstd --long=31",
                                        "pzstd -qc", "xz",   "bzip2 -1",       "lz4 -q -B4"};

class PackedTest : public ShellTest {
 protected:
  static constexpr int kEvents = 30'000;

  void SetUp() override {
    ShellTest::SetUp();
    Sh(
        fmt::format("seq {} | sed 's/.*/a-1 [0] &.0: e: x=&/' >long; head -n 10 long >short; "
                    "cp $PROJECT/test/data/format-1.pftrace own; echo notes >notes",
                    kEvents));
  }

  // Counts the events in what the script writes.
  Outcome Count(const std::string& script) const {
    return Try("{ " + script + "; } >in; " +
               "tracerq query --format csv in 'select count(*) as n from ftrace_event'");
  }

  // With any warnings.
  std::string Counted(const std::string& script) const {
    const Outcome outcome = Count(script);
    return outcome.out + outcome.err;
  }

  std::string Refusal(const std::string& script) const {
    const Outcome outcome = Count(script);
    EXPECT_EQ(outcome.status, 1) << script;
    return outcome.err;
  }

  void ExpectSomeEventsAndAWarning(const std::string& script) const {
    const Outcome outcome = Count(script);
    ASSERT_EQ(outcome.status, 0) << script << outcome.err;
    EXPECT_GT(std::stoi(outcome.out.substr(2)), 0) << script;
    EXPECT_THAT(outcome.err, HasSubstr("cut off or damaged")) << script;
  }
};

TEST_F(PackedTest, ACompressedTraceIsTheSame) {
  const std::string expected = Counted("cat own");
  for (const std::string compress : kCompressors) {
    EXPECT_EQ(Counted("cat own | " + compress), expected) << compress;
    EXPECT_EQ(Counted(fmt::format("head -n 4 short | {0}; tail -n 6 short | {0}", compress)),
              "n\n10\n")
        << compress;
  }
}

TEST_F(PackedTest, TheOneTraceInAnArchiveIsFound) {
  const std::string expected = Counted("cat own");
  Sh("mkdir FS; cp own FS/caf\xc3\xa9; iconv -t utf-16 notes >windows; zip -q - short | cat "
     ">inner");
  for (const std::string archive :
       {"zip -qr files.zip", "zip -qr -0 stored.zip", "zip -qr -fz zip64.zip",
        "zip -qr -Z bzip2 bzip2.zip", "tar -cf files.tar", "tar -czf files.tgz"}) {
    const std::string name = archive.substr(archive.rfind(' '));
    EXPECT_EQ(Counted(archive + " notes inner FS windows; cat" + name), expected) << archive;
  }
  // In a pipe, a member's size comes after it.
  EXPECT_EQ(Counted("zip -qr - notes inner FS | cat"), expected);
  EXPECT_EQ(Counted("zip -qr -0 - notes inner FS | cat"), expected);
  EXPECT_EQ(Counted("zip -qr -Z bzip2 - notes FS | cat"), expected);
  EXPECT_EQ(Counted("cat own | zip -q | cat"), expected);
  EXPECT_THAT(Refusal("tar -c notes"), HasSubstr("no trace in it"));
  EXPECT_THAT(Refusal("tar -c own; tar -c short"), HasSubstr("such as own and short"));
}

TEST_F(PackedTest, AZipIsTakenApartFromWhatFollowsIt) {
  Sh("zip -q plain.zip short; zip -q -fz zip64.zip short; echo A comment | zip -qz noted.zip "
     "short");
  for (const std::string first :
       {"cat plain.zip", "cat zip64.zip", "cat noted.zip", "zip -q - short notes | cat"}) {
    for (const std::string second : {"; cat plain.zip", "; cat short"})
      EXPECT_EQ(Counted(first + second), "trace,host,n\nin#1,,10\nin#2,,10\n") << first << second;
  }
}

TEST_F(PackedTest, ACutFileKeepsWhatItHasAndSaysSo) {
  std::vector<std::string> packers = {"zip -q", "tar -c long"};
  packers.insert(packers.end(), std::begin(kCompressors), std::end(kCompressors));
  for (const std::string& pack : packers) {
    Sh("cat long | " + pack + " >whole || test -s whole");
    ExpectSomeEventsAndAWarning("head -c $(($(stat -c %s whole) * 3 / 4)) whole");
    EXPECT_THAT(Refusal(pack.starts_with("tar") ? "head -c 300 whole" : "head -c 14 whole"),
                AllOf(HasSubstr("in can't be unpacked: "), Not(HasSubstr("empty"))))
        << pack;
  }
  ExpectSomeEventsAndAWarning("zip -q cut.zip long; head -c 100000 cut.zip; zip -q - notes | cat");
  EXPECT_THAT(Count("gzip <short | head -c -8").out, "n\n10\n");
}

TEST_F(PackedTest, PaddingAndAnOlderFrameAreNoDamage) {
  EXPECT_EQ(Counted("gzip <short; head -c 512 /dev/zero"), "n\n10\n");
  EXPECT_EQ(Counted("lz4 -q -l <short"), "n\n10\n");
}

TEST_F(PackedTest, WhatKeptAFileFromBeingUnpackedIsNamed) {
  EXPECT_THAT(Counted("gzip <own | head -c -8; printf 12345678"),
              HasSubstr("in can't be unpacked whole: incorrect data check"));
  EXPECT_THAT(Refusal("gzip -k own; tar -c notes own.gz"),
              HasSubstr("such as own.gz: unpack it first"));
}

TEST_F(PackedTest, DamageIsNeverSilent) {
  // The last eight bytes are the checksum and the size.
  const std::string wrong_checksum = " | head -c -8; printf 12345678";
  ExpectSomeEventsAndAWarning("gzip <short" + wrong_checksum);
  ExpectSomeEventsAndAWarning("tar -cz short" + wrong_checksum);
  EXPECT_THAT(Count("tar -cz own" + wrong_checksum).err, HasSubstr("warning"));
  for (const std::string compress : kCompressors)
    ExpectSomeEventsAndAWarning("cat long | " + compress + "; cat short");
  EXPECT_THAT(Refusal("zip -q -0 bad.zip short; sed s/x=5/x=6/ bad.zip"), HasSubstr("CRC"));
  EXPECT_THAT(Refusal("gzip <notes" + wrong_checksum), HasSubstr("incorrect data check"));
}

TEST_F(PackedTest, WhatIsNotSupportedIsNamed) {
  EXPECT_THAT(Refusal("zip -q -P secret locked.zip short; cat locked.zip"),
              HasSubstr("Passphrase"));
  EXPECT_THAT(Refusal("zstd -q -D long <short"), HasSubstr("can't be unpacked: "));
  EXPECT_THAT(Refusal("xz <short | gzip"), HasSubstr("compressed twice"));
}

TEST_F(PackedTest, NoProgramIsRunToUnpack) {
  for (const std::string compress : kCompressors)
    Sh(compress + " <short >in; tracerq=$(command -v tracerq); PATH=/absent $tracerq info in");
}

TEST_F(PackedTest, ABombIsRefused) {
  Sh("cp long sparse; truncate -s 1T sparse; head -c 8M /dev/zero >zeros");
  EXPECT_THAT(Refusal("echo >>sparse; tar -cS sparse"), HasSubstr("the limit for its size"));
  for (const std::string compress : {"zstd --long=31", "xz -0"}) {
    EXPECT_THAT(Refusal("cat zeros | " + compress + " >one; cat $(yes one | head -n 100)"),
                HasSubstr("the limit for its size"));
  }
}

}  // namespace
}  // namespace tracerd
