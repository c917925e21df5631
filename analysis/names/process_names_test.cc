#include "analysis/names/process_names.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/names/process_namer.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using testing::ElementsAre;

// Here "|" stands between arguments.
CommandLine CommandOf(std::string_view line) {
  const std::vector<std::string_view> arguments = Split(line, "|");
  return {.arguments = {arguments.begin(), arguments.end()}};
}

std::vector<std::string> DisplayNames(std::initializer_list<std::string_view> lines) {
  TraceModel trace;
  ProcessNamer namer(&trace);
  for (const std::string_view line : lines) {
    trace.processes.Add({.pid = static_cast<int64_t>(trace.processes.size())});
    namer.NoteCommand(trace.processes.size() - 1, CommandOf(line), false);
  }
  namer.Finish();
  std::vector<std::string> shown;
  for (const ProcessRow& process : trace.processes)
    shown.emplace_back(trace.strings[process.display_name]);
  return shown;
}

void ExpectNames(std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
  for (const auto& [line, name] : cases) EXPECT_EQ(DisplayNames({line}).front(), name) << line;
}

TEST(ProcessNames, AnInterpreterIsNamedWithWhatItRuns) {
  ExpectNames({
      {"python3|-u|-m|http.server|hunter2", "python3 http.server"},
      {"/usr/bin/python3|/usr/bin/gunicorn|hunter2", "python3 gunicorn"},
      {"node|--max-old-space-size=64|-r|esm|node_modules/@a/b/cli.js", "node cli.js"},
      {"java|-Xmx1g|-Dlogin=hunter2|-jar|/srv/shop.jar|hunter2", "java shop.jar"},
      {"java|--add-opens|java.base/java.io=ALL-UNNAMED|-cp|a.jar:b.jar|Main", "java Main"},
      {"bash|-eo|pipefail|./configure|hunter2", "bash configure"},
      {"bash|-e|build.sh", "bash build.sh"},
      {"perl|-Mstrict|-w|report", "perl report"},
  });
}

TEST(ProcessNames, AValueIsNotTakenForAScript) {
  ExpectNames({
      {"node|--login|hunter2|app.js", "node app.js"},
      {"node|--login|hunter2|hunter3", "node"},
      {"java|--login|hunter2|org.shop.Main", "java org.shop.Main"},
      {"python3|-|hunter2", "python3"},
      {"bash|-s|hunter2", "bash -s"},
      {"php|--|hunter2", "php --"},
      {"php|--ini|a.php", "php a.php"},
      {"python3|-mpytest|hunter2", "python3 pytest"},
      {"python3|-umpdoc|hunter2", "python3 pdoc"},
      {"java|--module=shop/org.shop.Main|hunter2", "java org.shop.Main"},
      {"python3|https://host/hunter2.py", "python3"},
  });
}

TEST(ProcessNames, InlineCodeIsNeverShown) {
  ExpectNames({
      {"sh|-c|/usr/bin/login-tool hunter2", "sh -c login-tool"},
      {"bash|-xec|X=hunter2 make", "bash -c"},
      {"python3|-Bc|hunter2", "python3 -c"},
      {"python3|-uc|hunter2", "python3 -c"},
      {"perl|-lane|hunter2", "perl -e"},
      {"perl|-0777ne|hunter2", "perl -e"},
      {"bash|-euxlc|cat /x/hunter2", "bash -c cat"},
      {"perl|-wlnae|hunter2", "perl -e"},
      {"perl|-Mlocale|s.pl", "perl s.pl"},
      {"ruby|-rdate|s.rb", "ruby s.rb"},
      {"perl|-eprint|hunter2", "perl -e"},
      {"node|--eval=1|hunter2", "node --eval"},
      {"php|-r|hunter2", "php -r"},
  });
}

TEST(ProcessNames, AShellIsNamedPastWhatOnlyPrepares) {
  ExpectNames({
      {"bash|-c|cd /x; ./run", "bash -c run"},
      {"bash|-c|set -e\nexport A=hunter2 && cd \"/x y\" && exec ./run hunter2", "bash -c run"},
      {"bash|-c|cd /x", "bash -c"},
      {"bash|-c|export A='a; hunter2 b'; ./run", "bash -c"},
      {"bash|-c|export A=a\\; hunter2", "bash -c"},
      {"bash|-c|export TOKEN=a'b c; hunter2 d'", "bash -c"},
  });
}

TEST(ProcessNames, AWebServerIsNamedWithItsApplication) {
  ExpectNames({
      {"gunicorn|-w|4|shop.wsgi:app", "gunicorn shop.wsgi:app"},
      {"python3|/usr/bin/gunicorn|shop.wsgi:app", "python3 gunicorn shop.wsgi:app"},
      {"python3|-m|uvicorn|main:app", "python3 uvicorn main:app"},
      {"gunicorn: worker [shop.wsgi:app]", "gunicorn: worker shop.wsgi:app"},
      {"gunicorn|bob.smith:hunter2", "gunicorn"},
      {"login-tool|hunter2:app", "login-tool"},
  });
  EXPECT_EQ(NameCommand("gunicorn shop.wsgi:app hunter2"), "gunicorn shop.wsgi:app ...");
}

TEST(ProcessNames, SiblingsDifferByARoleThenAFileThenANumber) {
  EXPECT_THAT(
      DisplayNames({"git|commit|--author|bob", "git|gc|--auto", "git|--bare|-c|a=b|fetch",
                    "docker|login|-u|bob", "docker|exec|-u|0|box|ls", "sudo|-a|x", "sudo|-b"}),
      ElementsAre("git commit", "git gc", "git fetch", "docker login", "docker exec", "sudo",
                  "sudo"));
  EXPECT_THAT(
      DisplayNames({"chromium|--disable-pings", "chromium|--renderer-client-id=8|--type=renderer",
                    "chromium|--renderer-client-id=9|--type=renderer"}),
      ElementsAre("chromium", "chromium --type=renderer", "chromium --type=renderer"));
  EXPECT_THAT(DisplayNames({"app|-j1|a.yaml", "app|-j2|a.yaml", "app|b.yaml|migrate"}),
              ElementsAre("app a.yaml", "app a.yaml", "app migrate"));
  EXPECT_THAT(DisplayNames({"app|worker|--shard|1", "app|worker|--shard|2"}),
              ElementsAre("app --shard 1", "app --shard 2"));
}

TEST(ProcessNames, ATitleKeepsItsFileAndItsRole) {
  ExpectNames({
      {"nginx: worker process", "nginx: worker process"},
      {"nginx: master process /usr/sbin/nginx -g hunter2", "nginx: master process"},
      {"postgres: 15/main: checkpointer ", "postgres: checkpointer"},
      {"postgres: bob shop 10.0.0.1(5432) SELECT hunter2", "postgres"},
      {"node /srv/app.js hunter2", "node app.js"},
      {"/usr/bin/app a/hunter2", "app"},
      {"app --password master", "app"},
      {"LOGIN=hunter2", "LOGIN"},
      {"com.example.shop:remote", "com.example.shop:remote"},
  });
}

TEST(ProcessNames, APathWithSpacesIsNoTitle) {
  CommandLine command = CommandOf("/opt/My Shop/Shop Server|-v");
  command.thread_name = "Shop Server";
  EXPECT_EQ(Describe(command).program, "Shop Server");
}

TEST(ProcessNames, AnOddNameIsTheSameWhetherOrNotItsExecWasSeen) {
  for (const std::string file :
       {"odd\nname", "odd name", "odd\tname", "a=b", "a-name-that-is-long 2"}) {
    for (const std::string directory : {"./", "../My Shop/", "/opt/", ""}) {
      CommandLine command{{directory + file}, "", file, file.substr(0, 15)};
      EXPECT_EQ(Describe(command).program, file) << directory;
      command.executed_path = (directory.empty() ? "/bin/" : directory) + file;
      EXPECT_EQ(Describe(command).program, file) << directory;
    }
  }
}

TEST(ProcessNames, ATitleDoesNotPassForALongName) {
  CommandLine command = CommandOf("/opt/notification-service bob hunter2");
  command.thread_name = "notification-se";
  EXPECT_EQ(Describe(command).program, "notification-service");
}

TEST(ProcessNames, AProgramIsWhatWasExecutedAsItsUserKnowsIt) {
  // The command line, the path given to `exec`, /proc/PID/exe, the thread's name, and the program.
  constexpr std::string_view kCases[][5] = {
      {"db: idle", "/bin/store", "store", "store", "store"},
      {"db: idle", "", "store", "db: idle", "store"},
      {"idle", "", "store", "store", "store"},
      {"nginx: worker process", "", "", "nginx", "nginx"},
      {"redis-server *:6379", "", "redis-check-rdb", "redis-server", "redis-server"},
      {"vi|a", "", "vim.basic", "vi", "vi"},
      {"python3|a.py", "", "python3.11", "python3", "python3 a.py"},
      {"shop: main", "", "python3.11", "shop: main", "python3 shop"},
      {"shop: main", "/usr/bin/python3", "python3.11", "python3", "python3 shop"},
      {"gunicorn: master [a:app]", "/bin/gunicorn", "python3.11", "", "gunicorn a:app"},
      {"/usr/bin/awk|-f|./sum", "./sum", "mawk", "sum", "sum"},
      {"-bash", "", "bash", "bash", "bash"},
      {"ls", "/bin/busybox", "busybox", "busybox", "ls"},
      {"watcher", "/proc/self/exe", "store", "exe", "watcher"},
      {"zygote64", "/system/bin/app_process64", "app_process64", "main", "zygote64"},
      {"/opt/chrome --type=a --dir=/tmp/hunter2", "/proc/self/exe", "", "exe", "chrome"},
      {"/opt/chrome --type=a --dir=/tmp/hunter2", "", "", "hunter2", "chrome"},
  };
  for (const auto& [line, executed_path, executable, thread_name, program] : kCases) {
    CommandLine command = CommandOf(line);
    command.executed_path = executed_path;
    command.executable = executable;
    command.thread_name = thread_name;
    EXPECT_EQ(Describe(command).program, program) << line;
  }
}

TEST(ProcessNames, ALongNameIsCutBetweenCharacters) {
  const std::string start(kLongestName - 4, 'a');
  EXPECT_THAT(DisplayNames({start + "é" + start}), ElementsAre(start + "..."));
}

TEST(ProcessNames, TheRecordedCommandShowsOnlyWhatCannotBeASecret) {
  EXPECT_EQ(NameCommand("make -j8"), "make -j8");
  EXPECT_EQ(NameCommand("/bin/app --shard 2 bob hunter2 -v"), "app --shard 2 ... -v");
  EXPECT_EQ(NameCommand(R"(app 'it'\''s 2 a.c' --pin 123)"), "app ... --pin ...");
  EXPECT_EQ(NameCommand("env LOGIN=hunter2 sh work.sh"), "env ... work.sh");
  EXPECT_EQ(NameCommand("python3 -m pytest hunter2"), "python3 -m pytest ...");
  EXPECT_EQ(NameCommand("sh -c 'make hunter2'"), "sh -c make ...");
}

TEST(ProcessNames, SiblingsDifferOnlyByWhatCannotBeASecret) {
  EXPECT_THAT(DisplayNames({"app|hunter2", "app|swordfish", "app|4711", "app|-xhunter2",
                            "app|--pin|123", "app|postgres://bob:x@db/hunter2",
                            "app|--login=hunter2", "app|hunter2|--shard|2", "app|--port|8080",
                            "app|--config=/etc/a.yaml", "app|-j8", "app|worker"}),
              ElementsAre("app", "app", "app", "app", "app", "app", "app", "app --shard 2",
                          "app --port 8080", "app --config=a.yaml", "app -j8", "app worker"));
  EXPECT_THAT(DisplayNames({"/opt/chrome --type=renderer --key=a", "/opt/chrome --type=zygote"}),
              ElementsAre("chrome --type=renderer", "chrome --type=zygote"));
  EXPECT_THAT(
      DisplayNames({"cc1|-quiet|-DLOGIN=hunter2.c|src/a.c", "python3|a.py|1", "python3|a.py|2"}),
      ElementsAre("cc1 a.c", "python3 a.py 1", "python3 a.py 2"));
}

}  // namespace
}  // namespace tracerd
