#include "analysis/print/printk_message.h"

#include <optional>
#include <span>

#include "analysis/print/conversion.h"
#include "analysis/print/escape.h"
#include "analysis/print/kernel_release.h"
#include "analysis/print/pointer_conversion.h"

namespace tracerd {
namespace {

using Arguments = std::span<const PackedArgument>;

std::optional<PackedArgument> Take(Arguments* rest) {
  if (rest->empty()) return std::nullopt;
  const PackedArgument first = rest->front();
  *rest = rest->subspan(1);
  return first;
}

void AppendAddress(Conversion conversion, uint64_t address, Evaluation& e, std::string* out) {
  const Expression pointer = Expression::Constant(address, {8, false});
  if (!CanPrintPointer(conversion, pointer)) {
    e.doubt = "an address in place of memory that the trace lacks";
    conversion.extension.clear();
  }
  AppendPointer(conversion, pointer, e, out);
}

// False if the arguments have run out.
bool Convert(Conversion conversion, Arguments* rest, Evaluation& e, std::string* out) {
  if (conversion.width == Conversion::kFromArgument)
    conversion.SetWidth(Take(rest).value_or(PackedArgument{}).number);
  if (conversion.precision == Conversion::kFromArgument)
    conversion.SetPrecision(Take(rest).value_or(PackedArgument{}).number);
  const std::optional<PackedArgument> argument = Take(rest);
  if (!argument) return false;
  if (conversion.letter == 'p' && argument->is_text) {
    *out += argument->text;
  } else if (conversion.letter == 'p') {
    AppendAddress(conversion, argument->number, e, out);
  } else if (conversion.letter == 's') {
    conversion.AppendText(argument->text, out);
  } else if (conversion.letter == 'c') {
    conversion.AppendText(std::string(1, static_cast<char>(argument->number)), out);
  } else {
    conversion.AppendInteger(argument->number, out);
  }
  return true;
}

}  // namespace

PackingRules PackingRulesOf(const KernelDescription& kernel) {
  const KernelRelease release = KernelRelease::Parse(kernel.release);
  return {.long_size = kernel.long_size,
          .packs_pointees = !release.IsBefore({4, 16}),
          .widens_short_numbers = !release.IsBefore({6, 14})};
}

void AppendPrintkMessage(const PrintkCall& call, bool escapes, Evaluation& evaluation,
                         std::string* out) {
  const std::vector<PackedArgument> all =
      UnpackArguments(call.format, call.packed_arguments, call.rules);
  Arguments arguments = all;
  std::string_view rest = call.format;
  for (size_t percent = 0; (percent = rest.find('%')) != std::string_view::npos;) {
    *out += rest.substr(0, percent);
    rest.remove_prefix(percent + 1);
    const Conversion conversion = Conversion::Take(&rest, call.rules.long_size);
    if (conversion.letter == '%') {
      *out += '%';
      continue;
    }
    // The kernel too stops at a conversion that it does not know.
    if (std::string_view("diuxXocsp").find(conversion.letter) == std::string_view::npos) return;
    const size_t start = out->size();
    if (!Convert(conversion, &arguments, evaluation, out)) {
      evaluation.doubt = "fewer arguments than its format takes";
      return;
    }
    if (!escapes) continue;
    const bool ends_the_line = rest.empty() && out->size() > start && out->back() == '\n';
    if (ends_the_line) out->pop_back();
    EscapeFrom(start, out);
    if (ends_the_line) *out += '\n';
  }
  *out += rest;
}

}  // namespace tracerd
