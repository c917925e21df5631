// The capture script, against a stand-in adb that runs the real binary on this kernel.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class AdbTest : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    Write("devices", "one\tdevice\n");
    Write("device-bin/getprop", "#!/bin/sh\necho arm64-v8a\n");
    Write("bin/capture",
          "#!/bin/sh\nPATH=$PWD/bin:$PATH TRACERD_BINARIES=built exec $PROJECT/tools/adb-record.sh "
          "\"$@\"\n");
    Sh("chmod +x device-bin/getprop bin/capture; cp $PROJECT/test/live/stand_in_adb.sh bin/adb; "
       "install -D $PROJECT/daemon/tracerd built/arm64/tracerd");
  }
};

TEST_F(AdbTest, SendsTheConfigAndPushesOnlyWhatChanged) {
  Sh("bin/capture -c $PROJECT/config/mem.pbtxt -o \"it's here.pftrace\" -- workload signals 7 0");
  EXPECT_EQ(CountSignals(Trace("it's here")), 7);
  EXPECT_EQ(Sh("bin/capture -t 10ms signal_generate; grep -c ' push ' calls"), "1");
  EXPECT_EQ(
      Sh("echo >>built/arm64/tracerd; bin/capture -t 10ms signal_generate; grep -c ' push ' calls"),
      "2");
  EXPECT_EQ(Sh("ls device/tracerd"), "tracerd");
}

TEST_F(AdbTest, CtrlCEndsTheRecordingAndBringsItBack) {
  Sh(R"(set -m
        bin/capture "${SIGNALS[@]}" 2>capture.log &
        wait_for grep -qs 'tracerd: recording' capture.log
        workload signals 9 0
        kill -INT -- -$!
        wait $!)");
  EXPECT_EQ(CountSignals(Trace("trace")), 9);
}

TEST_F(AdbTest, SaysWhatIsWrongWithTheDevice) {
  const auto error = [&](const char* devices, const std::string& prefix = "") {
    Write("devices", devices);
    const Outcome outcome = Try(prefix + " bin/capture -t 10ms memory");
    EXPECT_EQ(outcome.status, 1);
    return outcome.err;
  };
  EXPECT_THAT(error(""), HasSubstr("no device: connect one"));
  EXPECT_THAT(error("a\tdevice\nb\tdevice\n"), HasSubstr("several devices: pick one with -s"));
  EXPECT_THAT(error("a\tunauthorized\r\n"), HasSubstr("a is unauthorized"));
  EXPECT_THAT(error("a\tdevice\n", "ANDROID_SERIAL=b"),
              HasSubstr("no device has the serial number b"));
  Write("device-bin/getprop", "#!/bin/sh\necho mips\n");
  EXPECT_THAT(error("a\tdevice\n"), HasSubstr("whose ABI is 'mips'"));
}

TEST_F(AdbTest, TheFlagPicksTheDeviceBeforeTheEnvironment) {
  Write("devices", "a\tdevice\nb\tdevice\n");
  EXPECT_EQ(
      Sh("ANDROID_SERIAL=a bin/capture -s b -t 10ms signal_generate; grep -o '^-s .' calls | uniq"),
      "-s b");
}

TEST_F(AdbTest, ATraceThatArrivesDamagedStaysOnTheDevice) {
  Write("bad-cable", "");
  Write("trace.pftrace", "earlier");
  EXPECT_THAT(Try("bin/capture -t 10ms signal_generate").err,
              AllOf(HasSubstr("did not arrive intact"), HasSubstr("still on the device")));
  EXPECT_EQ(Read("trace.pftrace"), "earlier");
  Sh("tracerq info device/tracerd/run-*/traces/trace.pftrace");
}

TEST_F(AdbTest, PassesOnTheStatusOfABadConfig) {
  EXPECT_EQ(Try("echo 'bufers {}' | bin/capture -c -").status, 2);
}

}  // namespace
}  // namespace tracerd
