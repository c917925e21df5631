// Names for addresses, while modules come and go.

#include "probes/symbols/symbol_interner.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <sstream>

#include "base/strings.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"
#include "test/fake_proc.h"
#include "test/fake_tracefs.h"
#include "test/run_loop.h"

namespace tracerd {
namespace {

constexpr uint64_t kInKernel = 0x81000010;
constexpr uint64_t kInFirstModule = 0xc0000010;
constexpr uint64_t kInSecondModule = 0xc0004010;

class SymbolInternerTest : public testing::Test {
 protected:
  SymbolInternerTest() {
    tracefs_.proc = proc_.procfs().PathOf("/proc");
    Load({"disk"});
    symbols_.WantCode();
    AwaitTable();
  }

  // Each module has one function, and they lie one after the other.
  void Load(const std::vector<std::string>& names) const {
    std::string kallsyms = "81000000 T schedule\n81000100 T _etext\n";
    std::string modules;
    uint64_t address = 0xc0000000;
    for (const std::string& name : names) {
      kallsyms += fmt::format("{:x} t {}_probe\t[{}]\n", address, name, name);
      modules += fmt::format("{} 16384 0 - Live {:#x}\n", name, address);
      address += 0x4000;
    }
    proc_.Write("/proc/kallsyms", kallsyms);
    proc_.Write("/proc/modules", modules);
  }

  void AwaitTable() {
    RunUntil(&loop_, [&] { return !symbols_.is_reading(); });
  }

  // As around a drain.
  std::string News() {
    interner_.Update();
    const WireWriter packet = interner_.TakeNews();
    const MessageView own = MessageView(packet.bytes()).Message(fields::TracePacket::kTracerd);
    std::vector<std::string> news;
    if (own.Has(fields::TracerdPacket::kKernelCodeChanged)) news.emplace_back("changed");
    own.ForEachMessage(fields::TracerdPacket::kKernelSymbol, [&](MessageView symbol) {
      news.emplace_back(symbol.Text(fields::KernelSymbol::kName));
    });
    return Join(news, " ");
  }

  EventLoop loop_;
  FakeProc proc_;
  FakeTracefs tracefs_{{}};
  KernelSymbols symbols_{&loop_, &tracefs_};
  SymbolInterner interner_{&symbols_, true};
};

TEST_F(SymbolInternerTest, NamesEachAddressOnce) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(interner_.IndexOf(kInKernel), 1);
    interner_.Describe(kInFirstModule);
  }
  EXPECT_EQ(News(), "schedule disk_probe");
}

TEST_F(SymbolInternerTest, ALaterModuleGetsItsOwnNameAndNotItsNeighbours) {
  Load({"disk", "camera"});
  interner_.IndexOf(kInSecondModule);
  interner_.IndexOf(kInKernel);
  EXPECT_EQ(News(), "schedule");
  AwaitTable();
  EXPECT_EQ(News(), "camera_probe");
}

TEST_F(SymbolInternerTest, AModuleInAnEarlierOnesPlaceIsNamedAnew) {
  const uint64_t in_kernel = interner_.IndexOf(kInKernel);
  const uint64_t in_module = interner_.IndexOf(kInFirstModule);
  EXPECT_EQ(News(), "schedule disk_probe");
  Load({"camera"});
  EXPECT_EQ(News(), "changed");
  EXPECT_EQ(interner_.IndexOf(kInKernel), in_kernel);
  EXPECT_NE(interner_.IndexOf(kInFirstModule), in_module);
  AwaitTable();
  EXPECT_EQ(News(), "camera_probe");
}

TEST_F(SymbolInternerTest, ALaterModulesStringsAreFound) {
  EXPECT_EQ(interner_.FindString(kInSecondModule), nullptr);
  tracefs_.files["printk_formats"] = "0xc0004010 : \"lens\"\n";
  Load({"disk", "camera"});
  interner_.Update();
  ASSERT_NE(interner_.FindString(kInSecondModule), nullptr);
  EXPECT_EQ(*interner_.FindString(kInSecondModule), "lens");
  AwaitTable();
}

TEST_F(SymbolInternerTest, TheStringsOfAModuleThatCameAndWentUnseenAreFound) {
  EXPECT_EQ(interner_.FindString(kInFirstModule), nullptr);
  tracefs_.files["printk_formats"] = "0xc0004010 : \"lens\"\n";
  ASSERT_NE(interner_.FindString(kInSecondModule), nullptr);
  EXPECT_EQ(*interner_.FindString(kInSecondModule), "lens");
}

TEST(CodeTable, AModulesLastSymbolsEndWithItsPages) {
  const uint64_t page = getpagesize();
  std::istringstream kallsyms(
      fmt::format("{:x} t first\t[a]\n{:x} t last\t[a]\n{:x} d data\t[a]\n{:x} t other\t[b]\n",
                  page, 4 * page + 16, 8 * page, 14 * page));
  const CodeTable table(kallsyms);
  EXPECT_EQ(table.Find(4 * page).value_or(CodeTable::Symbol{}).name, "first");
  EXPECT_EQ(table.Find(4 * page + 20).value_or(CodeTable::Symbol{}).size, page - 16);
  // Where modules that have gone were.
  EXPECT_FALSE(table.Find(6 * page));
  EXPECT_FALSE(table.Find(10 * page));
}

TEST(CodeTable, ATrampolineDoesNotReachIntoAModuleThatHasGone) {
  const uint64_t page = getpagesize();
  std::istringstream kallsyms(fmt::format("{0:x} t {2}\n{1:x} t {2}\n", page, 9 * page,
                                          "ftrace_trampoline\t[__builtin__ftrace]"));
  const CodeTable table(kallsyms);
  EXPECT_TRUE(table.Find(page + 8));
  EXPECT_FALSE(table.Find(2 * page + 8));
}

TEST_F(SymbolInternerTest, AChangedUseCountIsNoChangeOfModules) {
  proc_.Write("/proc/modules", "disk 16384 3 ext4, Live 0xc0000000\n");
  interner_.Update();
  EXPECT_FALSE(symbols_.is_reading());
}

}  // namespace
}  // namespace tracerd
