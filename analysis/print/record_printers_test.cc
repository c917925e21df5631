// What the kernel prints with code, and text that is out to forge a line. The guests' judge holds
// the same printers to real kernels.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/print/event_printer.h"
#include "test/or_throw.h"
#include "test/page_builder.h"

namespace tracerd {
namespace {

using namespace std::string_literals;
using testing::EndsWith;
using testing::StartsWith;

constexpr uint64_t kInKernel = 0x81000004;
constexpr uint64_t kInModule = 0xc0000000;

class TwoSymbols : public SymbolLookup {
 public:
  std::optional<CodeSymbol> FindByAddress(uint64_t address) const override {
    if (address == kInKernel) return CodeSymbol{"schedule", 4, 0x20};
    if (address == kInModule) return CodeSymbol{"probe", 0, 0x10, "disk"};
    return std::nullopt;
  }
  std::optional<CodeSymbol> FindByIndex(uint64_t) const override { return std::nullopt; }
};

struct Kind {
  std::string group = "g";
  std::string name = "e";
  std::vector<TestField> fields;
  std::string print_format;
  std::string definition;
  KernelDescription kernel;
};

EventPrinter PrinterOf(const Kind& kind) {
  EventFormat format = OrThrow(ParseEventFormat(
      FormatText(kind.name, 1, kind.fields, kind.print_format), kind.kernel.long_size));
  format.definition = kind.definition;
  return {kind.group, format, kind.kernel};
}

// With any doubt after a question mark.
std::string Body(const Kind& kind, const std::vector<FieldValue>& values) {
  const TwoSymbols symbols;
  const EventPrinter printer = PrinterOf(kind);
  std::string text;
  const std::string_view doubt = printer.AppendBody({.fields = values, .symbols = &symbols}, &text);
  return doubt.empty() ? text : text + " ? " + std::string(doubt);
}

FieldValue Number(uint64_t value) { return FieldValue::Integer(value); }
FieldValue Bytes(std::string_view value) { return FieldValue::Bytes(value); }

std::string Printk(std::string_view format, const std::string& packed,
                   const KernelDescription& kernel = {}) {
  const uint32_t word = kernel.long_size;
  const Kind bprint{.group = "ftrace",
                    .name = "bprint",
                    .fields = {{"unsigned long ip", 8, word},
                               {"const char * fmt", 8 + word, word},
                               {"u32 buf[]", 8 + 2 * word, 0}},
                    .print_format = R"("%ps: %s", (void *)REC->ip, REC->fmt)",
                    .kernel = kernel};
  return Body(bprint, {Number(kInModule), Bytes(format), Bytes(packed)});
}

TEST(Syscalls, ABufferIsShownWholeThoughItIsDeclaredAsText) {
  const Kind write{.group = "syscalls",
                   .name = "sys_enter_write",
                   .fields = {{"const char * buf", 8, 8},
                              {"size_t count", 16, 8},
                              {"__data_loc char[] __buf_val", 24, 4}},
                   .print_format = R"("%s", __print_dynamic_array(__buf_val, 1))"};
  EXPECT_EQ(Body(write, {Number(255), Number(9), Bytes("a\0\n"s)}),
            R"(sys_write(buf: 0xff (61:00:0a, ...) "a.."..., count: 9))");
  EXPECT_EQ(Body(write, {Number(255), Number(1), Bytes("\0"s)}),
            "sys_write(buf: 0xff (00), count: 1)");
}

TEST(Syscalls, AnOpenHasItsPathAndTheNamesThatItsFormatGivesItsFlags) {
  const Kind open{
      .group = "syscalls",
      .name = "sys_enter_openat",
      .fields = {{"int dfd", 8, 8},
                 {"const char * filename", 16, 8},
                 {"int flags", 24, 8},
                 {"umode_t mode", 32, 8},
                 {"__data_loc char[] __filename_val", 40, 4}},
      .print_format =
          R"("%s", __print_flags(REC->flags, "|", { 0x1, "O_WRONLY" }, { 0x40, "O_CREAT" }))"};
  EXPECT_EQ(Body(open, {Number(3), Number(16), Number(0x41), Number(0644), Bytes("a\nb")}),
            R"(sys_openat(dfd: 3, filename: 16 "a\x0ab", flags: O_WRONLY|O_CREAT, mode: 0644))");
  EXPECT_EQ(Body(open, {Number(3), Number(16), Number(0), Number(0), Bytes("a")}),
            R"(sys_openat(dfd: 3, filename: 16 "a", flags: O_RDONLY))");
}

TEST(TracePrintk, UnpacksEachArgumentAtItsAlignment) {
  EXPECT_EQ(Printk("answer=%d who=%s\n", IntegerBytes(42, 4) + "sh\0\0"s),
            "probe: answer=42 who=sh");
  EXPECT_EQ(
      Printk("%c %hd %s %lld %hhu%%",
             "c\0"s + IntegerBytes(-2, 2) + "x\0\0\0"s + IntegerBytes(-5'000'000'000, 8) + "\xc8",
             {.release = "6.12.1"}),
      "probe: c -2 x -5000000000 200%");
  EXPECT_EQ(
      Printk("%c %hd %hhu %s", "c\0\0\0"s + IntegerBytes(-2, 4) + IntegerBytes(200, 4) + "x\0"s,
             {.release = "6.14.1"}),
      "probe: c -2 200 x");
  EXPECT_EQ(Printk("[%*d] [%.*s]",
                   IntegerBytes(-3, 4) + IntegerBytes(7, 4) + IntegerBytes(2, 4) + "abc\0"s),
            "probe: [7  ] [ab]");
}

TEST(TracePrintk, LongsAndPointersAreAsWideAsTheKernels) {
  for (const uint32_t word : {4, 8}) {
    const std::string packed = IntegerBytes(-1, word) + IntegerBytes(kInKernel, word) +
                               IntegerBytes(-12, word) + IntegerBytes(9, 4);
    EXPECT_EQ(Printk("%ld %pS %pe %d", packed, {.long_size = word}),
              "probe: -1 schedule+0x4/0x20 -ENOMEM 9");
  }
}

TEST(TracePrintk, OldKernelsPackAnAddressWhereNewOnesPackText) {
  EXPECT_EQ(Printk("%pI4 %d", "1.2.3.4\0"s + IntegerBytes(5, 4)), "probe: 1.2.3.4 5");
  EXPECT_THAT(Printk("%pI4 %d", IntegerBytes(0xab, 8) + IntegerBytes(5, 4), {.release = "4.14.1"}),
              StartsWith("probe: 00000000000000ab 5 ? "));
}

TEST(TracePrintk, SaysWhenArgumentsAreMissing) {
  EXPECT_THAT(Printk("%d %s", IntegerBytes(1, 4) + "cut"), StartsWith("probe: 1  ? fewer"));
}

TEST(Probes, PrintTheirPlaceByTheirKind) {
  Kind probe{
      .fields = {{"unsigned long __probe_func", 8, 8}, {"unsigned long __probe_ret_ip", 16, 8}},
      .print_format = R"~("(%lx <- %lx)", REC->__probe_func, REC->__probe_ret_ip)~",
      .definition = "r4:g/e disk:probe"};
  const std::vector<FieldValue> values = {Number(kInModule), Number(kInKernel)};
  EXPECT_EQ(Body(probe, values), "(schedule+0x4/0x20 <- probe)");
  probe.definition = "r:g/e /bin/sh:0x0000000000001000";
  EXPECT_EQ(Body(probe, values), "(0x81000004 <- 0xc0000000)");
  EXPECT_EQ(Body({.print_format = R"("")", .definition = "e:g/e sched.sched_switch"}, {}),
            "(sched.sched_switch)");
}

TEST(Probes, PrintStringsArraysAndSymbols) {
  const Kind probe{
      .fields = {{"unsigned long __probe_ip", 8, 8},
                 {"__data_loc char[][3] names", 16, 12, true},
                 {"s16 steps[]", 28, 4, true},
                 {"u64 next", 32, 8}},
      .print_format =
          R"~("(%lx) names={\"%s\",\"%s\",\"%s\"} steps={%d,%d} next=%pS", REC->__probe_ip, )~"
          R"(__get_str(names[0]), __get_str(names[1]), __get_str(names[2]), REC->steps[0], )"
          R"(REC->steps[1], REC->next)"};
  const std::string steps = IntegerBytes(-3, 2) + IntegerBytes(300, 2);
  EXPECT_EQ(
      Body(probe,
           {Number(kInKernel), Bytes("a\nb"), Bytes(steps), Number(kInModule), {}, Bytes("")}),
      R"((schedule+0x4/0x20) names={"a\x0ab",(fault),""} steps={-3,300} next=probe+0x0/0x10 [disk])");
}

TEST(SyntheticEvents, PrintWithoutCommas) {
  const Kind event{.group = "synthetic",
                   .fields = {{"char name[]", 8, 16}, {"s8 step", 264, 1, true}},
                   .print_format = R"("name=%.*s, step=%d", REC->name, REC->step)"};
  EXPECT_EQ(Body(event, {Bytes("a,\nb"), Number(-2)}), R"(name=a,\x0ab step=254)");
}

TEST(Forgery, OnlyAFormatBreaksALine) {
  const std::vector<TestField> fields = {{"char text[8]", 8, 8}, {"char letter", 16, 1}};
  const std::vector<FieldValue> values = {Bytes("a\nb\t\r"), Number('\n')};
  EXPECT_EQ(Body({.fields = fields,
                  .print_format = "\"%s\n\t%c%s\", REC->text, REC->letter, "
                                  R"(REC->letter ? "\n" : "")"},
                 values),
            "a\\x0ab\\x09\\x0d\n\t\\x0a\n");
  EXPECT_EQ(
      Body({.fields = fields, .print_format = R"("%s", REC->letter ? REC->text : "")"}, values),
      R"(a\x0ab\x09\x0d)");
  EXPECT_THAT(Body({.fields = fields, .print_format = R"("%d", jiffies)"}, values),
              StartsWith(R"(text=a\x0ab\x09\x0d letter=10)"));
  EXPECT_EQ(Printk("one\n%s", "a\nb\n\0"s), "probe: one\na\\x0ab");
}

TEST(Forgery, AMarkerAndItsThreadsNameStayOnOneLine) {
  const FieldValue values[] = {Bytes("a\nb\n")};
  std::string line;
  PrinterOf({.group = "ftrace", .name = "print", .fields = {{"char buf[]", 16, 0}}})
      .AppendLine({.task_name = "x\ny"}, {.fields = values, .pid = 7}, &line);
  EXPECT_THAT(line, StartsWith(R"(             x\x0ay-7 )"));
  EXPECT_THAT(line, EndsWith(": tracing_mark_write: a\\x0ab\n"));
}

}  // namespace
}  // namespace tracerd
