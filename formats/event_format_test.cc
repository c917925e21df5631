#include "formats/event_format.h"

#include <gtest/gtest.h>

#include "formats/print_call.h"

namespace tracerd {
namespace {

using namespace std::string_view_literals;

EventFormat Parse(const std::string& fields, const std::string& print = R"("")",
                  uint32_t long_size = 8) {
  return *ParseEventFormat(
      "name: e\nID: 7\nformat:\n"
      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n" +
          fields + "\n\nprint fmt: " + print + "\n",
      long_size);
}

FieldFormat Field(const std::string& declaration, int size, const std::string& print = R"("")",
                  uint32_t long_size = 8) {
  const std::string line =
      fmt::format("\tfield:{};\toffset:8;\tsize:{};\tsigned:0;", declaration, size);
  return Parse(line, print, long_size).fields.at(0);
}

TEST(EventFormat, ReadsEveryKindOfDeclaration) {
  using enum FieldKind;
  using enum FieldStorage;
  const struct {
    const char* declaration;
    int size;
    FieldKind kind;
    FieldStorage storage;
    uint32_t element_size;
  } cases[] = {
      {"enum zone_type x", 4, kInteger, kInline, 4},
      {"bool x", 1, kInteger, kInline, 1},
      {"char x", 1, kInteger, kInline, 1},
      {"struct page *x", 8, kInteger, kInline, 8},
      {"char x[TASK_COMM_LEN]", 16, kString, kInline, 1},
      {"char x[32 + 1]", 33, kString, kInline, 1},
      {"u8 x[(int)sizeof(struct ht_cap)]", 26, kArray, kInline, 1},
      {"unsigned long x[6]", 48, kArray, kInline, 8},
      {"nid_t x[3]", 12, kArray, kInline, 4},
      {"nid_t x[3]", 4, kArray, kInline, 1},
      {"struct in6_addr x", 16, kArray, kInline, 1},
      {"char x", 0, kString, kTail, 1},
      {"char x[]", 0, kString, kTail, 1},
      {"u32 x", 0, kArray, kTail, 4},
      {"__data_loc char[] x", 4, kString, kDataLoc, 1},
      {"__data_loc u16[] x", 4, kArray, kDataLoc, 2},
      {"__data_loc cpumask_t x", 4, kArray, kDataLoc, 8},
      {"__rel_loc char x[]", 4, kString, kRelLoc, 1},
      {"__rel_loc char[] x", 4, kString, kRelLoc, 1},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.declaration);
    const FieldFormat field = Field(c.declaration, c.size);
    EXPECT_EQ(field.name, "x");
    EXPECT_EQ(field.kind, c.kind);
    EXPECT_EQ(field.storage, c.storage);
    EXPECT_EQ(field.element_size, c.element_size);
  }
}

TEST(EventFormat, LongFollowsTheKernel) {
  EXPECT_EQ(Field("__data_loc unsigned long[] x", 4, R"("")", 4).element_size, 4u);
}

TEST(EventFormat, PrintFormatTellsWhatAFieldMeans) {
  EXPECT_EQ(Field("char x[6]", 6, R"("%pM", REC->x)").kind, FieldKind::kArray);
  EXPECT_EQ(Field("char x[6]", 6, R"("%s", __print_hex(REC->x, 6))").kind, FieldKind::kArray);
  EXPECT_EQ(Field("u8 x[32]", 32, R"("%*d %s", 3, 4, REC->x)").kind, FieldKind::kString);
  EXPECT_EQ(Field("u8 x[32]", 32, R"("%s", REC->xy)").kind, FieldKind::kArray);
  EXPECT_EQ(Field("const char * x", 8, R"("%s", REC->x)").meaning, FieldMeaning::kStringPointer);
  EXPECT_EQ(Field("const char * x", 8, R"("%p", REC->x)").meaning, FieldMeaning::kNumber);
  EXPECT_EQ(Field("unsigned long x", 8, R"("100%% %pS", (void *)REC->x)").meaning,
            FieldMeaning::kCodeAddress);
  EXPECT_EQ(Field("dev_t x", 4).meaning, FieldMeaning::kDevice);
}

TEST(EventFormat, TheSpacingOfAPointerDoesNotMatter) {
  for (const char* declaration : {"const char* x", "const char *x", "const char*x"})
    EXPECT_EQ(Field(declaration, 8).type, "const char *");
}

TEST(EventFormat, AnOddFieldCostsOnlyItself) {
  const EventFormat format = Parse(
      "field:int broken; offset:x; size:4;\n"
      "field:int a; offset:8; size:4;\n"
      "field:unsigned int a; offset:12; size:4;",
      "\"never closed");
  EXPECT_EQ(format.unreadable_fields.size(), 1u);
  ASSERT_EQ(format.fields.size(), 2u);
  EXPECT_TRUE(format.fields[0].is_signed);
  EXPECT_EQ(format.fields[1].name, "a_");
  EXPECT_FALSE(format.fields[1].is_signed);
}

TEST(EventFormat, NeedsANameAndAnId) {
  EXPECT_FALSE(ParseEventFormat("", 8).ok());
  EXPECT_FALSE(ParseEventFormat("name: e\nID: 70000\n", 8).ok());
}

TEST(FieldBytes, FollowsLocatorsAndStaysInsideTheRecord) {
  const std::string_view record = "........\x0c\0\x04\0abc\0"sv;
  EXPECT_EQ(FieldBytes(Field("__data_loc char[] x", 4), record), "abc");
  EXPECT_EQ(FieldBytes(Field("__data_loc char[] x", 4), record.substr(0, 14)), "ab");
  EXPECT_EQ(FieldBytes(Field("__data_loc char[] x", 4), record.substr(0, 10)), "");
  EXPECT_EQ(FieldBytes(Field("__rel_loc char[] x", 4), "........\x01\0\x02\0abc"sv), "bc");
  EXPECT_EQ(FieldInteger(Field("u64 x", 8), record.substr(0, 15)), std::nullopt);
}

TEST(PrintCall, FormatMayHoldUnescapedQuotes) {
  const PrintCall call = SplitPrintCall(R"("a="%s", b="%d"", REC->a, f(REC->b, "),"))");
  EXPECT_EQ(call.format, R"(a="%s", b="%d")");
  ASSERT_EQ(call.arguments.size(), 2u);
  EXPECT_EQ(call.arguments[1], R"(f(REC->b, "),"))");
}

TEST(PageLayout, FollowsTheKernelsLong) {
  const Result<PageLayout> layout = ParsePageLayout(
      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
      "\tfield: local_t commit;\toffset:8;\tsize:4;\tsigned:1;\n"
      "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
      "\tfield: char data;\toffset:12;\tsize:16372;\tsigned:0;\n");
  ASSERT_TRUE(layout.ok());
  EXPECT_EQ(layout->long_size, 4u);
  EXPECT_EQ(layout->data_offset, 12u);
  EXPECT_EQ(layout->page_size, 16384u);
  EXPECT_FALSE(ParsePageLayout("field: char data; offset:12; size:4084;").ok());
}

}  // namespace
}  // namespace tracerd
