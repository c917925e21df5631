#include <gtest/gtest.h>

#include "analysis/print/event_printer.h"
#include "analysis/print/gfp_flags.h"
#include "test/or_throw.h"
#include "test/page_builder.h"

namespace tracerd {
namespace {

// With n = -5, bits = 0x0b, text = "hi" and words = {1, 258}.
std::string Print(const std::string& print_format, const KernelDescription& kernel = {}) {
  const EventFormat format = OrThrow(ParseEventFormat(FormatText("e", 1,
                                                                 {{"int n", 8, 4, true},
                                                                  {"unsigned long bits", 16, 8},
                                                                  {"__data_loc char[] text", 24, 4},
                                                                  {"u16 words[2]", 28, 4}},
                                                                 print_format),
                                                      8));
  const FieldValue values[] = {FieldValue::Integer(-5), FieldValue::Integer(0x0b),
                               FieldValue::Bytes("hi"), FieldValue::Bytes({"\1\0\2\1", 4})};
  std::string text;
  EventPrinter("g", format, kernel).AppendBody({values}, &text);
  return text;
}

std::string Gfp(const char* release, uint64_t value) {
  std::string text;
  GfpFlagNames::ForRelease(release).Append(value, &text);
  return text;
}

TEST(Print, EvaluatesAsCDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {R"("%d %u %x %hhu %5d|%-4s|%03lu %%", REC->n, REC->n, REC->n, REC->n, REC->n, __get_str(text), REC->bits)",
       "-5 4294967291 fffffffb 251    -5|hi  |011 %"},
      {R"("%d %d %d", 1 + 2 * 3 << 1, REC->n / 2, REC->n < 1U)", "14 -2 0"},
      {R"("%s %c", REC->n < 0 ? "neg" : "pos", REC->bits & 4 ? 'y' : 'n')", "neg n"},
      {R"("%u %d", (unsigned char)REC->n, REC->words[1])", "251 258"},
      {R"("%.*s", 1, __get_str(text))", "h"},
      {R"("%s", __print_flags(REC->bits, "|", {1, "A"}, {(1 << 1), "B"}, {4, "C"}))", "A|B|0x8"},
      {R"("%s %s", __print_symbolic(REC->bits, {11, "B"}), __print_symbolic(REC->bits, {1, "A"}))",
       "B 0xb"},
      {R"("%s %s", __print_array(REC->words, 2, 2), __print_hex(REC->words, 4))",
       "{0x1,0x102} 01 00 02 01"},
      {R"("%pI4 %p", REC->words, (void *)REC->bits)", "1.0.2.1 000000000000000b"},
      {R"("%s", __print_flags(REC->bits, "|", {(1UL << ___GFP_MOVABLE_BIT), "__GFP_MOVABLE"}))",
       "__GFP_MOVABLE|0x3"},
      {R"("%s", __print_symbolic(2, {IOPRIO_CLASS_BE, "be"}))", "be"},
  };
  for (const auto& [format, text] : cases) EXPECT_EQ(Print(format), text) << format;
}

TEST(Print, AnInodesStatesHaveNamesOnlyWhereTheirValuesAreKnown) {
  const char* const format =
      R"("%s", __print_flags(REC->bits << 4, "|", {I_DIRTY_SYNC, "SYNC"}, {I_WILL_FREE, "FREE"}))";
  EXPECT_EQ(Print(format, {.release = "7.3.8+deb13-amd64"}), "SYNC|FREE|0x20");
  EXPECT_EQ(Print(format, {.release = "9.0.0"}).find("SYNC"), std::string::npos);
}

TEST(Print, WhatCannotBeEvaluatedFallsBackToNamesAndValues) {
  for (const char* format : {R"("%s", a_kernel_function(REC->n))", R"("%d", jiffies)",
                             R"("%d %d", REC->n)", R"("%d", ((()"})
    EXPECT_EQ(Print(format), "n=-5 bits=11 text=hi words={1,258}") << format;
  EXPECT_EQ(Print(R"("%d", jiffies)", {.variables = {{"jiffies", 3}}}), "3");
}

TEST(GfpFlags, EachReleaseHasItsOwnBits) {
  const std::pair<const char*, uint64_t> kernels[] = {
      {"3.4.0-g1", 0xd0},       {"3.10.73", 0xd0},    {"4.4.88", 0x24000c0},
      {"4.14.1", 0x14000c0},    {"4.19.2", 0x6000c0}, {"5.10.43-android12", 0xcc0},
      {"6.1.0-9-amd64", 0xcc0}, {"6.12.5", 0xcc0}};
  for (const auto& [release, value] : kernels)
    EXPECT_EQ(Gfp(release, value), "GFP_KERNEL") << release;
  EXPECT_EQ(Gfp("6.12.5", 0x140dca), "GFP_HIGHUSER_MOVABLE|__GFP_COMP|__GFP_ZERO");
}

TEST(GfpFlags, ZeroLeftoversAndUnknownReleases) {
  EXPECT_EQ(Gfp("3.4.0", 0), "GFP_NOWAIT");
  EXPECT_EQ(Gfp("5.10.1", 0), "none");
  EXPECT_EQ(Gfp("5.10.1", 0x80000cc0), "GFP_KERNEL|0x80000000");
  EXPECT_EQ(Gfp("2.6.32", 0xd0), "0xd0");
}

}  // namespace
}  // namespace tracerd
