// SQL from an argument, a script or a prompt.

#include <editline/readline.h>
#include <nss.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "analysis/cli/commands.h"
#include "analysis/cli/query_each.h"
#include "analysis/cli/query_table.h"
#include "analysis/cli/rewrite_guard.h"
#include "analysis/cli/terminal.h"
#include "analysis/sql/virtual_table.h"
#include "base/files.h"
#include "base/strings.h"
#include "base/text_encoding.h"

namespace tracerd {
namespace {

constexpr size_t kMaxScriptSize = 16 << 20;
constexpr std::string_view kHelp = R"(End a statement with a semicolon.
.tables          list the tables
.schema [TABLE]  show their columns
.quit            leave, as Ctrl-D does
)";

// Takes SQL and dot commands line by line.
class Shell {
 public:
  Shell(Database* database, const RewriteGuard* guard, ResultFormat format)
      : database_(database), guard_(guard), writer_(MakeQueryOutput(format)) {}

  bool is_in_statement() const { return !Trim(pending_).empty(); }
  bool has_quit() const { return has_quit_; }

  // SQL waits for Finish(), so that an error's line counts from the start of the script.
  Status AddLine(std::string_view line) {
    if (!line.starts_with('.') ||
        (is_in_statement() && !IsCompleteSql(pending_) && !IsCompleteSql("SELECT 1;" + pending_))) {
      pending_.append(line) += '\n';
      return {};
    }
    const auto lines = std::ranges::count(pending_, '\n');
    RETURN_IF_ERROR(Finish());
    pending_.assign(lines + 1, '\n');
    return RunDotCommand(Split(line));
  }

  bool is_complete() const { return !is_in_statement() || IsCompleteSql(pending_); }
  Status Finish() {
    if (!is_in_statement()) return {};
    const std::string sql = std::exchange(pending_, "");
    RETURN_IF_ERROR(guard_->Check());
    RETURN_IF_ERROR(database_->Run(sql, writer_.get()));
    return guard_->Check();
  }

 private:
  Status RunDotCommand(const std::vector<std::string_view>& words) {
    if (words[0] == ".quit" || words[0] == ".exit") {
      has_quit_ = true;
    } else if (words[0] == ".help") {
      WriteOut(kHelp);
    } else if (words[0] == ".tables") {
      for (const std::string& table : database_->TableNames()) WriteOut(Printable(table) + "\n");
    } else if (words[0] == ".schema") {
      const std::vector<std::string_view> name = Split(words.size() > 1 ? words[1] : "", "\"';");
      for (const std::string& table :
           name.empty() ? database_->TableNames() : std::vector{std::string(name[0])})
        RETURN_IF_ERROR(PrintSchema(table));
    } else {
      return Error("{} is not a command: see .help", words[0]);
    }
    return {};
  }

  Status PrintSchema(const std::string& table) {
    std::vector<std::string> columns;
    RETURN_IF_ERROR(database_->ForEachRow(
        fmt::format("PRAGMA table_info({})", QuoteIdentifier(table)),
        [&](std::span<const Cell> cells) {
          columns.emplace_back(Trim(fmt::format("{} {}", cells[1].text, cells[2].text)));
        }));
    if (columns.empty()) return Error("no such table: {}", table);
    const std::string schema = Printable(fmt::format(
        "{} ({})", table.find('/') == std::string::npos ? table : QuoteIdentifier(table),
        Join(columns, ", ")));
    WriteOut(isatty(STDOUT_FILENO) != 0 ? FormatParagraph("", schema, OutputWidth())
                                        : schema + "\n");
    return {};
  }

  Database* const database_;
  const RewriteGuard* const guard_;
  const std::unique_ptr<ResultSink> writer_;
  std::string pending_;
  bool has_quit_ = false;
};

Result<std::string> ReadScript(const QueryOptions& options) {
  ASSIGN_OR_RETURN(
      const std::string bytes,
      options.sql ? *options.sql : ReadToEnd(STDIN_FILENO, "standard input", kMaxScriptSize));
  std::string storage;
  const Result<std::string_view> text = DecodeText(bytes, &storage);
  if (!text.ok()) return Error("cannot read the SQL: {}", text.status().message());
  std::string script(*text);
  // A comment runs to the next \n, so with lines that end in \r alone it would take the whole file.
  if (!options.sql && script.find('\n') == std::string::npos)
    std::ranges::replace(script, '\r', '\n');
  return script;
}

Status RunScript(Shell* shell, std::string_view script) {
  while (!script.empty() && !shell->has_quit()) {
    const std::string_view line = script.substr(0, script.find('\n'));
    RETURN_IF_ERROR(shell->AddLine(line));
    script.remove_prefix(std::min(line.size() + 1, script.size()));
  }
  return shell->Finish();
}

bool WantsPrompt(const QueryOptions& options) { return !options.sql && isatty(STDIN_FILENO) != 0; }

Database* interruptible = nullptr;
volatile std::sig_atomic_t was_interrupted = 0;

void RunPrompt(Database* database, const RewriteGuard* guard, ResultFormat format) {
  interruptible = database;
  struct sigaction action {};
  action.sa_handler = [](int) {
    was_interrupted = 1;
    interruptible->Interrupt();
  };
  sigaction(SIGINT, &action, nullptr);
  std::setlocale(LC_CTYPE, "");
  // Tab looks up ~USER. Any other source of users is a library, which a static binary cannot load.
  __nss_configure_lookup("passwd", "files");
  const char* const home = std::getenv("HOME");
  const std::string history =
      home == nullptr ? "/dev/null" : std::string(home) + "/.tracerq_history";
  using_history();
  stifle_history(1000);
  read_history(history.c_str());
  WriteOut("Enter SQL, or .help\n");
  for (auto shell = std::make_unique<Shell>(database, guard, format); !shell->has_quit();) {
    FlushOut();
    was_interrupted = 0;
    const std::unique_ptr<char, void (*)(void*)> line(
        readline(shell->is_in_statement() ? "... " : "sql> "), std::free);
    if (!line) WriteOut("\n");
    if (!line && was_interrupted == 0) break;
    Status status;
    if (line && *line != '\0') {
      add_history(line.get());
      if (home != nullptr) write_history(history.c_str());
      status = shell->AddLine(line.get());
    }
    if (line && status.ok() && !shell->is_complete()) continue;
    if (line && status.ok()) status = shell->Finish();
    FlushOut();
    if (!status.ok()) Warn(status.message());
    if (!shell->has_quit()) shell = std::make_unique<Shell>(database, guard, format);
  }
  std::signal(SIGINT, SIG_DFL);
}

}  // namespace

Status RunQuery(RecordingSet* recordings, const QueryOptions& options) {
  if (!recordings->is_one()) {
    if (WantsPrompt(options))
      return Error("the prompt is for one recording: give the SQL as an argument or a script");
    ASSIGN_OR_RETURN(const std::string script, ReadScript(options));
    return QueryEach(recordings, script, options.format);
  }
  const RewriteGuard guard(recordings->only_path());
  ASSIGN_OR_RETURN(const LoadedTrace trace, recordings->LoadOne());
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, trace.OpenDatabase());
  return RunQueryOn(database.get(), guard, options);
}

Status RunQueryOn(Database* database, const RewriteGuard& guard, const QueryOptions& options) {
  if (WantsPrompt(options)) {
    RunPrompt(database, &guard, options.format);
    return {};
  }
  ASSIGN_OR_RETURN(const std::string script, ReadScript(options));
  Shell shell(database, &guard, options.format);
  return RunScript(&shell, script);
}

}  // namespace tracerd
