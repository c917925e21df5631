#include "analysis/sql/perfetto_dialect.h"

#include <strings.h>

#include <algorithm>
#include <cctype>

#include "base/strings.h"

namespace tracerd {

extern const char* const kSqlModules;

namespace {

constexpr std::string_view kModuleHeading = "\n-- module ";

// Many of the modules' views have these columns, over rows of _turn_at_speed.
constexpr std::string_view kCyclesName = "CYCLES_OF_TURNS";
constexpr std::string_view kCyclesColumns =
    "sum(millicycles) as millicycles, sum(millicycles) / 1000000000 as megacycles, "
    "sum(dur) as runtime, min(freq) as min_freq, max(freq) as max_freq, "
    "sum(millicycles) / (sum(dur) / 1000) as avg_freq";

std::vector<std::string> ListModules() {
  const std::string_view text = kSqlModules;
  std::vector<std::string> names;
  for (size_t at = text.find(kModuleHeading); at != std::string_view::npos;
       at = text.find(kModuleHeading, at)) {
    at += kModuleHeading.size();
    names.emplace_back(text.substr(at, text.find('\n', at) - at));
  }
  std::ranges::sort(names);
  return names;
}

// A name may end in `*`.
Result<std::vector<std::string>> FindModules(const std::string& wanted) {
  std::vector<std::string> found = ListModules();
  if (std::ranges::count(found, wanted) != 0) return std::vector{wanted};
  std::erase_if(found, [](const std::string& name) { return name.starts_with('_'); });
  const std::string all = Join(found, ", ");
  std::erase_if(found, [&](const std::string& name) { return !MatchesGlob(wanted, name); });
  if (found.empty()) return Error("tracerq lacks Perfetto's module {}. It has {}", wanted, all);
  return found;
}

// Reads the words at a statement's start, past spaces and comments.
class Words {
 public:
  Words(std::string* sql, size_t start) : sql_(*sql), place_(start) {}

  size_t place() {
    SkipBlanks();
    return place_;
  }

  // A name, with any dots and stars, or else one character. Empty at the end.
  std::string_view Take() {
    const size_t start = place();
    const auto is_in_name = [](unsigned char each) {
      return std::isalnum(each) != 0 || each == '_' || each == '.' || each == '*' || each >= 0x80;
    };
    while (place_ < sql_.size() && is_in_name(sql_[place_])) ++place_;
    if (place_ == start && place_ < sql_.size()) ++place_;
    return std::string_view(sql_).substr(start, place_ - start);
  }

  bool TakeIf(std::string_view keyword) {
    const size_t start = place_;
    const std::string_view word = Take();
    const bool matches =
        word.size() == keyword.size() && strncasecmp(word.data(), keyword.data(), word.size()) == 0;
    if (!matches) place_ = start;
    return matches;
  }

  // Up to the last word that was taken. Lines stay lines.
  void BlankFrom(size_t start) {
    for (size_t at = start; at < place_; ++at) {
      if (sql_[at] != '\n') sql_[at] = ' ';
    }
  }

 private:
  void SkipBlanks() {
    const auto skip_past = [this](std::string_view end) {
      const size_t found = sql_.find(end, place_ + 2);
      place_ = found == std::string::npos ? sql_.size() : found + end.size();
    };
    while (place_ < sql_.size()) {
      if (std::isspace(static_cast<unsigned char>(sql_[place_])) != 0) {
        ++place_;
      } else if (sql_.compare(place_, 2, "--") == 0) {
        skip_past("\n");
      } else if (sql_.compare(place_, 2, "/*") == 0) {
        skip_past("*/");
      } else {
        return;
      }
    }
  }

  std::string& sql_;
  size_t place_;
};

Result<DialectStep> TranslateInclude(size_t start, Words* words) {
  if (!words->TakeIf("perfetto") || !words->TakeIf("module")) return DialectStep();
  const std::string name(words->Take());
  words->BlankFrom(start);
  ASSIGN_OR_RETURN(std::vector<std::string> modules, FindModules(name));
  return DialectStep{.modules = std::move(modules)};
}

// Perfetto's list of columns has types that SQLite does not know, and the query names them anyway.
void BlankColumns(Words* words) {
  const size_t start = words->place();
  if (!words->TakeIf("(")) return;
  for (int depth = 1; depth > 0;) {
    const std::string_view word = words->Take();
    if (word.empty()) return;
    depth += word == "(" ? 1 : word == ")" ? -1 : 0;
  }
  words->BlankFrom(start);
}

Result<DialectStep> TranslateCreate(Words* words) {
  const size_t start = words->place();
  const bool replaces = words->TakeIf("or") && words->TakeIf("replace");
  if (!words->TakeIf("perfetto")) return DialectStep();
  words->BlankFrom(start);
  for (const std::string_view kind : {"table", "view"}) {
    if (!words->TakeIf(kind)) continue;
    const std::string name(words->Take());
    BlankColumns(words);
    return DialectStep{.removal = replaces ? fmt::format("drop {} if exists {}", kind, name) : ""};
  }
  return Error("tracerq has CREATE PERFETTO TABLE and VIEW, and no CREATE PERFETTO {}",
               words->Take());
}

}  // namespace

Result<DialectStep> TranslatePerfettoStatement(size_t start, std::string* sql) {
  Words words(sql, start);
  while (words.TakeIf(";")) continue;
  if (words.TakeIf("include")) return TranslateInclude(start, &words);
  if (words.TakeIf("create")) return TranslateCreate(&words);
  return DialectStep();
}

std::string FindModuleText(std::string_view name) {
  const std::string_view all = kSqlModules;
  const size_t start = all.find(fmt::format("{}{}\n", kModuleHeading, name));
  std::string text(all.substr(start, all.find(kModuleHeading, start + 1) - start));
  for (size_t at = text.find(kCyclesName); at != std::string::npos; at = text.find(kCyclesName, at))
    text.replace(at, kCyclesName.size(), kCyclesColumns);
  return text;
}

std::string FindModuleWith(std::string_view table) {
  for (std::string& name : ListModules()) {
    const std::string text = FindModuleText(name);
    for (const std::string_view kind : {"table", "view"}) {
      if (text.find(fmt::format("create {} {} as", kind, table)) != std::string::npos) return name;
    }
  }
  return "";
}

}  // namespace tracerd
