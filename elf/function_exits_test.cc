#include "elf/function_exits.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/files.h"
#include "base/strings.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using Flow = Instruction::Flow;
using testing::HasSubstr;

std::string OutputOf(const std::string& command) {
  FILE* const pipe = popen(command.c_str(), "r");
  std::string output = OrThrow(ReadToEnd(fileno(pipe), command));
  EXPECT_EQ(pclose(pipe), 0) << command;
  return output;
}

class FunctionExits : public testing::Test {
 protected:
  CodeFile* Open(const std::string& path) {
    return files_.Add(OrThrow(OpenFile(path, O_RDONLY)), path);
  }

  // Of the function `f` in a library made from that assembly, as their distances from it. A jump to
  // memset has a "=" and an unknown one a "?". Only global symbols are left in the library.
  std::string ExitsIn(const std::string& architecture, const std::string& assembly) {
    const std::string path = fmt::format("{}/{}", testing::TempDir(), files_.size());
    OrThrow(WriteFile(path + ".s", ".globl f; .type f, %function\n" + assembly + "\n"));
    OutputOf(fmt::format("clang --target={0}-linux-gnu -shared -nostdlib -s -o {1}.so {1}.s",
                         architecture, path));
    CodeFile* const file = Open(path + ".so");
    const uint64_t start =
        *FindFunctions(*file, [](std::string_view name) { return name == "f"; }).begin();
    const Result<ExitFinder::Exits> exits = ExitFinder(file).ExitsOf(start);
    if (!exits.ok()) return exits.status().message();
    std::string text;
    for (const auto& [address, exit] : *exits) {
      text += fmt::format(" {}", address - start);
      if (exit == FunctionExit::kReturnOfFirstArgument) text += "=";
      if (exit == FunctionExit::kUnknownJump) text += "?";
    }
    return std::string(Trim(text));
  }

  CodeFiles files_;
};

TEST_F(FunctionExits, AByteThatLooksLikeAReturnIsNone) {
  EXPECT_EQ(ExitsIn("x86_64", "f: movl $0xc3c3c3c3, %eax; ret; ret"), "5");
}

TEST_F(FunctionExits, JumpsAreFollowedAndCallsAreNot) {
  EXPECT_EQ(ExitsIn("x86_64", "f: call 1f; je 2f; ret; 1: ret; 2: jmp 3f; ret; 3: ret"), "7 12");
  EXPECT_EQ(ExitsIn("aarch64", R"(f: bl 1f; cbz x0, 2f; tbnz w0, #3, 3f; b.eq 4f; ret
    1: ret
    5: ret
    2: b 5b
    3: ret
    4: br x2)"),
            "16 24 32 36?");
}

TEST_F(FunctionExits, AFunctionWithoutASymbolIsReadWholeAndNoFurther) {
  EXPECT_EQ(ExitsIn("x86_64", R"(f: jmp 1f
    1: .cfi_startproc; notrack jmp *%rax; ret; call abort@PLT; .cfi_endproc
    ret)"),
            "5");
}

TEST_F(FunctionExits, AJumpByNameIsFollowedIfTheFileHasTheFunction) {
  constexpr const char* kOther = "\n.globl other; .type other, %function; other: ret";
  EXPECT_EQ(
      ExitsIn("x86_64", "f: je other@PLT; je elsewhere@PLT; jmp memset@PLT" + std::string(kOther)),
      "6? 12= 17");
  EXPECT_EQ(ExitsIn("x86_64", "f: jmp *other@GOTPCREL(%rip)" + std::string(kOther)), "6");
  EXPECT_EQ(ExitsIn("aarch64", "f: cbz x0, 1f; cbz x1, 2f; b other; 1: b elsewhere; 2: b memset" +
                                   std::string(kOther)),
            "12? 16= 20");
}

TEST_F(FunctionExits, AFilesOwnMemsetKeepsItsReturns) {
  EXPECT_EQ(ExitsIn("x86_64", "f: jmp 1f; .globl memset; memset: 1: ret"), "0=");
  EXPECT_EQ(ExitsIn("aarch64", "f: b 1f; 1: nop; dup v0.16b, w1; ret"), "0=");
}

TEST_F(FunctionExits, AJumpOverALockPrefixIsNoJumpIntoAnInstruction) {
  EXPECT_EQ(ExitsIn("x86_64", "f: je 1f; lock; 1: cmpxchg %ecx, (%rdi); ret; .size f, . - f"), "6");
  EXPECT_THAT(ExitsIn("x86_64", "f: je 1f + 2; 1: lock cmpxchg %ecx, (%rdi); ret; .size f, . - f"),
              HasSubstr("jumps into an instruction"));
}

TEST_F(FunctionExits, AnExitThatTheKernelCannotProbeIsRefused) {
  for (const std::string exit : {"retaa", "retab", "braa x1, x2", "brabz x1"})
    EXPECT_THAT(ExitsIn("aarch64", ".arch armv8.3-a+pauth\nf: " + exit), HasSubstr("cannot probe"));
  EXPECT_EQ(ExitsIn("aarch64", ".arch armv8.3-a+pauth\nf: paciasp; autiasp; ret"), "8");
}

TEST_F(FunctionExits, WhatDoesNotAddUpIsRefused) {
  EXPECT_THAT(ExitsIn("x86_64", "f: .byte 0x06; ret"), HasSubstr("is unknown"));
  EXPECT_THAT(ExitsIn("x86_64", "f: je 1f + 1; 1: movl $0xc3, %eax; ret"), HasSubstr("overlap"));
  EXPECT_THAT(ExitsIn("x86_64", "f: je 1f + 1; 1: movl $0xc3, %eax; ret; .size f, . - f"),
              HasSubstr("jumps into an instruction"));
  EXPECT_THAT(ExitsIn("x86_64", "f: movl $0xc3, %eax; ret; .size f, 3"), HasSubstr("is unknown"));
  EXPECT_THAT(ExitsIn("i386", "f: ret"), HasSubstr("not code for x86-64 or arm64"));
}

#ifdef __x86_64__
// The C library has code for every generation of processor.
TEST_F(FunctionExits, EveryInstructionOfTheCLibraryIsReadAsObjdumpReadsIt) {
  const std::string path(Trim(OutputOf("gcc -print-file-name=libc.so.6")));
  const CodeFile* const file = Open(path);
  const std::string listing = OutputOf("objdump -d --insn-width=15 -j .text " + path);
  size_t count = 0;
  for (const std::string_view line : Split(listing, "\n")) {
    // The address, the bytes and the text.
    const std::vector<std::string_view> columns = Split(line, "\t");
    if (columns.size() != 3) continue;
    const uint64_t address = std::strtoull(columns[0].data(), nullptr, 16);
    const auto instruction = kX64Instructions.decode(file->CodeFrom(address), address);
    ASSERT_TRUE(instruction) << line;
    ASSERT_EQ(instruction->size, (Trim(columns[1]).size() + 1) / 3) << line;
    const std::string_view text = columns[2];
    ASSERT_EQ(instruction->flow == Flow::kReturns,
              text.starts_with("ret") || text.starts_with("repz ret"))
        << line;
    if (text.starts_with('j') && text.find('*') == std::string_view::npos) {
      ASSERT_EQ(instruction->flow, text.starts_with("jmp") ? Flow::kJumps : Flow::kMayJump) << line;
      ASSERT_EQ(instruction->target, std::strtoull(&text[text.find(' ')], nullptr, 16)) << line;
    }
    ++count;
  }
  EXPECT_GT(count, 100'000);
}
#endif

}  // namespace
}  // namespace tracerd
