#include "analysis/model/stack_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "elf/function_names.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

constexpr size_t kLongestName = 1024;

// Patterns for the code that takes or fills memory on behalf of its caller.
constexpr std::string_view kHelperModules = R"(
    libc.so* libc-2.* ld-musl-* libstdc++.so* libc++.so* libc++abi.so* libc++_shared.so
    ld-linux* libgcc_s.so* libjemalloc* libtcmalloc* libmimalloc* [[]vdso])";
constexpr std::string_view kHelperFunctions = R"(
    std::* __gnu_cxx::* operator?new* malloc calloc realloc reallocarray memalign aligned_alloc
    posix_memalign strdup strndup asprintf vasprintf memset memcpy memmove __mem* __str* __libc_*
    _int_* sysmalloc* x*malloc xcalloc x*realloc* xzalloc xstrdup xstrndup xmemdup
    zmalloc* zcalloc* zrealloc* ztry*alloc* zstrdup sdsnew* _sdsnew* sdsdup sdsMakeRoom* _sdsMakeRoom* sdscat* sdsgrow*
    je_* tc_* mi_* emalloc* _emalloc* palloc* repalloc* pstrdup MemoryContext*Alloc* AllocSet* ngx_*alloc ngx_memalign av_*alloc*
   
    g_malloc* g_realloc* g_strdup* CRYPTO_*alloc PyMem_* _PyMem_* PyObject_*alloc _PyObject_*alloc
    Perl_safesys*alloc sqlite3*[Mm]alloc* sqlite3*Realloc* __rust_* __rdl_* alloc::* core::*
    <alloc::* <core::* <std::* __rustc::*)";
constexpr std::string_view kKernelHelpers = R"(
    kmalloc* __kmalloc* ___kmalloc* __do_kmalloc* kmem_cache_alloc* __kmem_cache_alloc* kvmalloc*
    __kvmalloc* kvrealloc* krealloc* __do_krealloc* kstrdup* kstrndup kmemdup* kvmemdup*
    memdup_user* kvasprintf* kasprintf trace_*)";

std::string_view LastPartOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool MatchesAny(std::string_view patterns, std::string_view text) {
  return std::ranges::any_of(Split(patterns), [text = std::string(text)](std::string_view pattern) {
    return MatchesGlob(std::string(pattern), text);
  });
}

bool IsHelper(const NamedFrame& frame) {
  if (frame.is_kernel) return MatchesAny(kKernelHelpers, frame.function);
  const bool is_of_standard_library = frame.file.starts_with("/usr/include/") ||
                                      frame.file.starts_with("/rustc/") ||
                                      frame.file.find("/include/c++/") != std::string_view::npos;
  return frame.function == kTruncatedStack || is_of_standard_library ||
         MatchesAny(kHelperModules, frame.module) || MatchesAny(kHelperFunctions, frame.function);
}

}  // namespace

std::string NamedFrame::Describe() const {
  if (!has_name) return function;
  if (line != 0 && !file.empty())
    return fmt::format("{} ({}:{})", function, LastPartOf(file), line);
  return is_kernel && module.starts_with('[') ? fmt::format("{} {}", function, module) : function;
}

const std::vector<NamedFrame>& StackNames::OfFrame(uint32_t frame) {
  std::vector<NamedFrame>& named = frames_[frame];
  if (!named.empty()) return named;
  const StringPool& strings = trace_->strings;
  const FrameRow& row = trace_->stacks.frames[frame];
  const std::string_view module = LastPartOf(strings[trace_->stacks.mappings[row.mapping].name]);
  std::vector<SymbolRow> symbols = row.symbols;
  if (symbols.empty()) symbols.push_back({row.name});
  for (auto symbol = symbols.rbegin(); symbol != symbols.rend(); ++symbol) {
    NamedFrame added{WithoutTypes(Demangle(strings[symbol->function].substr(0, kLongestName))),
                     strings[symbol->file], symbol->line, module};
    added.has_name = !added.function.empty();
    added.is_kernel = row.is_kernel;
    if (!added.has_name && row.is_kernel) added.function = "[unknown kernel code]";
    if (added.function.empty())
      added.function = fmt::format("{}+{:#x}", module, static_cast<uint64_t>(row.rel_pc));
    added.is_helper = IsHelper(added);
    named.push_back(std::move(added));
  }
  return named;
}

std::vector<const NamedFrame*> StackNames::OfCallsite(uint32_t callsite) {
  std::vector<const NamedFrame*> stack;
  for (; callsite != kNone; callsite = trace_->stacks.callsites[callsite].parent) {
    const std::vector<NamedFrame>& frames = OfFrame(trace_->stacks.callsites[callsite].frame);
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) stack.push_back(&*frame);
  }
  std::ranges::reverse(stack);
  return stack;
}

std::string StackNames::Folded(uint32_t callsite) {
  std::vector<std::string> functions;
  for (const NamedFrame* const frame : OfCallsite(callsite))
    std::ranges::replace(functions.emplace_back(frame->function), ';', ':');
  return Join(functions, ";");
}

BlamedCode StackNames::BlameFor(uint32_t callsite) {
  std::vector<const NamedFrame*> stack = OfCallsite(callsite);
  if (stack.empty()) return {};
  // Where a program has called the kernel, its own code says more.
  if (!stack.front()->is_kernel)
    std::erase_if(stack, [](const NamedFrame* frame) { return frame->is_kernel; });
  // If only helpers are left of a stack that is cut short, their caller is what is missing.
  const NamedFrame* const last_resort =
      stack.front()->function == kTruncatedStack ? stack.front() : stack.back();
  std::erase_if(stack, [](const NamedFrame* frame) { return frame->is_helper; });
  if (stack.empty()) return {last_resort};
  const NamedFrame* const code = stack.back();
  const auto caller = std::find_if(stack.rbegin(), stack.rend(), [&](const NamedFrame* frame) {
    return frame->function != code->function;
  });
  return {code, caller == stack.rend() ? nullptr : *caller};
}

}  // namespace tracerd
