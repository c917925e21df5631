#include "elf/function_names.h"

#include <gtest/gtest.h>

namespace tracerd {
namespace {

TEST(FunctionNames, SymbolsLoseTheirManglingTheirVersionAndTheMarksOfCopies) {
  EXPECT_EQ(Demangle("_Z12save_invoicei"), "save_invoice(int)");
  EXPECT_EQ(Demangle("_Z12save_invoicei.isra.0.cold"), "save_invoice(int)");
  EXPECT_EQ(Demangle("malloc@@GLIBC_2.2.5"), "malloc");
  EXPECT_EQ(Demangle("_RNvNtCslNYArtu3iFV_5alloc5alloc5alloc"), "alloc::alloc::alloc");
  EXPECT_EQ(Demangle("_ZN1r8remember17h480b9d1dd03eed4cE"), "r::remember");
  EXPECT_EQ(Demangle("f"), "f");
  EXPECT_EQ(Demangle("main.(*Server).handle"), "main.(*Server).handle");
  EXPECT_EQ(Demangle("_Znonsense"), "_Znonsense");
}

TEST(FunctionNames, OnlyTheScopesAndTheNameStay) {
  const std::pair<const char*, const char*> cases[] = {
      {"void ns::Cache<std::pair<int, int> >::Add<char>(char const*) const", "ns::Cache::Add"},
      {"char const* ns::Find<int>(int)", "ns::Find"},
      {"(anonymous namespace)::Save(void (*)(int))", "Save"},
      {"Name[abi:cxx11](int)", "Name"},
      {"operator new[](unsigned long)", "operator new[]"},
      {"Log& operator<< <int>(Log&, int)", "operator<<"},
      {"A::Run() const::{lambda(int)#1}::operator()(int) const", "A::Run::{lambda#1}::operator()"},
      {"ns::operators(int)", "ns::operators"},
      {"main.(*Server).handle", "main.(*Server).handle"},
      {"JS:*parse /srv/app.js:10:3", "JS:*parse /srv/app.js:10:3"}};
  for (const auto& [function, name] : cases) EXPECT_EQ(WithoutTypes(function), name);
}

}  // namespace
}  // namespace tracerd
