#include "base/credentials/credentials.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tracerd {
namespace {

// Here "|" stands between arguments.
std::string Mask(std::string command_line) {
  std::ranges::replace(command_line, '|', '\0');
  std::string masked = MaskCredentials(command_line);
  std::ranges::replace(masked, '\0', '|');
  return masked;
}

// Each secret is in <>, and must be all that is masked.
void ExpectMasked(std::initializer_list<std::string_view> cases) {
  for (const std::string_view marked : cases) {
    std::string given;
    std::string expected;
    bool is_secret = false;
    for (const char letter : marked) {
      if (letter == '<') expected += kMask;
      if (letter == '<' || letter == '>') {
        is_secret = letter == '<';
        continue;
      }
      given += letter;
      if (!is_secret) expected += letter;
    }
    EXPECT_EQ(Mask(given), expected);
    EXPECT_EQ(Mask(expected), expected) << "when it is masked again";
  }
}

TEST(Credentials, OptionsAndVariablesAreKnownByName) {
  ExpectMasked({
      "app|--token=<SECRET>|--shard|2",
      "app|--password|<two words>|input.txt",
      "app|--password=<two words>|input.txt",
      "app|--password|<password>|input.txt",
      "app|--db-pass|<-dash>|-v",
      "app|-password|<x>|-authToken|<y>|--client_secret|<z>|--api-key=<k>",
      "env|PGPASSWORD=<a b>|MYSQL_PWD=<c>|AWS_SECRET_ACCESS_KEY=</d+e>|LANG=C|psql",
      "docker|run|-e|SECRET_KEY_BASE=<x>|--env=GH_TOKEN=<y z>|image",
      "java|-Dspring.datasource.password=<x>|-Djavax.net.ssl.keyStorePassword=<y>|-jar|a.jar",
      "pwsh|deploy.ps1|-Password|<x>|-ApiKey|<y>",
      "app|--key=<1234>|--pin=<12>|--password=<no>|-p<i.x9Zq>",
      "keytool|-storepass|<x>|-list",
      "openssl|rsa|-passin|<pass:x>",
      "redis-server|--requirepass|<x>|--port|6379",
      "mysqladmin|password|<x>",
      "aws|configure|set|aws_secret_access_key|<x>",
  });
}

TEST(Credentials, ShortOptionsAreKnownByTheirProgram) {
  ExpectMasked({
      "mysql|-uroot|-p<SECRET>|shop",
      "sudo|/usr/bin/mysqldump|-p<1234>|shop",
      "find|.|-exec|mysql|-p<rint>",
      "unknown|-p<SECRET>|file",
      "unknown|-p<secret>|file",
      "unknown|-p<hunter2>",
      "unknown|-p<12345678>",
      "unknown|-p<abc=>",
      "sshpass|-p|<x>|ssh|-p|22|host",
      "docker|login|-u|bob|-p|<x>|registry",
      "redis-cli|-a|<x>|ping",
      "curl|-u|bob:<x:y>|https://host/",
      "curl|-su|bob:<x>|--user=eve:<y>|-uann:<z>",
      "curl|-E|<cert.pem:x>|https://host/",
      "curl|-u|<token>:|https://host/",
      "smbclient|-U|bob%<x>|//host/share",
  });
}

TEST(Credentials, OperandsAreKnownByTheirCommand) {
  ExpectMasked({
      "mysql|-e|CREATE USER bob IDENTIFIED BY '<x>'",
      "mysql|-e|create user bob identified by '<x y>'; select a from b order by c",
      "mysql|-e|ALTER USER bob IDENTIFIED WITH mysql_native_password BY '<x>' REPLACE '<y>';",
      R"(sh|-c|mysql -e "GRANT ALL ON a.* TO bob IDENTIFIED BY '<x>'" shop)",
      "slappasswd|--rootpw|<x>|--adminpw=<y>|--adminpass|<z>",
      "app|/user:bob|/password:<x>|/v:host",
      "sh|-c|app /password:<x> /v:host",
      "xfreerdp|/u:bob|/p:<x>",
      "sqlplus|-S|scott/<x>@orcl|@sql/report.sql",
      "sqlplus|scott/<x>",
      "expdp|system/<x>@//db:1521/a|logfile=out/a.log",
      "sqlldr|USERID=scott/<x>@db",
      "redis-cli|-h|cache|AUTH|<x>",
      "sh|-c|redis-cli auth <bob> <x> && ls",
      "lftp|-u|bob,<x>|host",
      "htpasswd|-b|f|bob|<x>",
      "sudo|/usr/bin/htpasswd|-nbB|-C|10|bob|<x>",
      "sh|-c|htpasswd -bc f bob <x> && ls",
  });
}

TEST(Credentials, WhatIsPipedToAReaderOfPasswords) {
  for (const auto& [script, masked] : {
           std::pair("echo x | docker login --password-stdin",
                     "echo *** | docker login --password-stdin"),
           {"cd /; echo -n 'x|y z'|sudo -kS ls", "cd /; echo -n '***'|sudo -kS ls"},
           {"echo a && echo bob:x | /sbin/chpasswd", "echo a && echo *** | /sbin/chpasswd"},
           {"printf %s x | ssh host 'sudo -S ls'", "printf *** *** | ssh host 'sudo -S ls'"},
           {"sudo -S ls <<< x", "sudo -S ls <<< ***"},
           {"echo 3 | sudo tee /proc/a", "echo 3 | sudo tee /proc/a"},
           {"echo hello; sudo -S ls", "echo hello; sudo -S ls"},
       }) {
    EXPECT_EQ(MaskCredentials(std::vector<std::string>{"sh", "-c", script}).back(), masked);
  }
}

TEST(Credentials, AddressesAndConnectionStrings) {
  ExpectMasked({
      "app|postgres://bob:<SECRET>@db/x",
      "app|--db=postgres://bob:<a@b/c>@db:5432/x",
      "app|redis://:<x>@cache,redis://:<y>@other",
      "app|amqp://bob:<1234>@queue/",
      "app|smtp://bob@example.com:<x>@mail",
      "git|clone|https://<abcdef>@example.com/a.git",
      "curl|https://host/a?page=2&access_token=<x>&sort=up&sig=<y>",
      "curl|https://host/a?key=<x>",
      "java|jdbc:mysql://db/x?user=bob&password=<x>&ssl=true",
      "java|jdbc:sqlserver://db:1433;user=bob;password=<x y>;encrypt=true",
      "java|jdbc:oracle:thin:scott/<tiger>@db:1521:x",
      "app|-dsn|bob:<x>@tcp(db:3306)/shop",
      "psql|host=db password=<x> dbname=shop",
  });
}

TEST(Credentials, HeadersAndJson) {
  ExpectMasked({
      "curl|-H|Authorization: <Bearer x>|-H|Accept: text/plain|https://host/",
      "curl|-H|X-Api-Key:<x>|--header=Cookie: <a=b; c=d>",
      R"(curl|-d|{"user":"bob","password":"<x>","n":1})",
      R"(curl|-d|{"user": "bob", "token": "<x \" y>", "n": 1})",
      "curl|-d|user=bob&password=<x>&n=1",
  });
}

TEST(Credentials, ScriptsAndTitles) {
  ExpectMasked({
      "sh|-c|TOKEN=<x> ./deploy --all",
      "sh|-c|cd /srv && mysql -p<x> shop; mkdir -p out",
      "bash|-lc|curl -H 'Authorization: <Basic x>' -u bob:<y> https://host/",
      R"(sh|-c|app --password "<two words>" --token=<'x y'> file)",
      R"(sh|-c|curl -d "{\"password\":\"<x>\"}" host)",
      R"(sh|-c|OPTIONS="--token <x>" app)",
      R"(ssh|host|sudo sh -c "mysql -p<x> shop")",
      R"(python3|-c|os.system("mysql -p<x> shop"))",
      "python3|-c|connect(user='bob', password = '<x>')",
      "psql|-c|alter user bob with password '<x>'",
      "worker: postgres://bob:<x>@db/x --token <y> idle",
      "node /srv/app.js --token=<x> --shard 2",
  });
}

TEST(Credentials, TokensAreKnownByShape) {
  // In pieces, so that no scanner takes this file for a leak.
  const std::string tail = "0123456789abcdefABCDEF0123456789abcd";
  for (const std::string prefix : {"ghp_", "AKIA", "xoxb-", "sk-", "eyJ", "glpat-"})
    EXPECT_EQ(Mask("app|" + prefix + tail + "|--x=" + prefix + tail), "app|***|--x=***");
  ExpectMasked({"app|-----BEGIN PRIVATE KEY-----<\nabc\ndef>|file",
                "curl|https://hooks.slack.com/services/<T0/B0/x>"});
}

TEST(Credentials, InnocentCommandLinesStayAsTheyAre) {
  ExpectMasked({
      "mkdir|-p|a/b",
      "sudo|mkdir|-pv|a/b",
      "find|.|-path|./a|-prune|-o|-perm|644|-print|-print0|-printf|%p",
      "gcc|-pthread|-pipe|-pedantic|-pie|-pg|-print-file-name=libc.a|-DUSE_TOKEN|token.c",
      "ld|-plugin|lto.so|-plugin-opt=-fresolution=/tmp/a.res|-o|passwd|passwd.o",
      "ssh|-p22|-p|2222|git@host",
      "ps|-p123|-p1234567",
      "tar|-pxzf|a.tgz",
      "patch|-p1",
      "perl|-pi.bak|-e|s/a/b/|file",
      "nginx|-p/srv/www",
      "ffmpeg|-passlogfile|out",
      "sort|--key=2|--key|3,3nr",
      "app|--token-count|5|--authorization-mode=RBAC",
      "ssh|-o|PasswordAuthentication=no|-oPasswordAuthentication=yes|host",
      "sqlplus|/|as|sysdba",
      "htpasswd|-c|f|bob",
      "docker|run|-v|/secret:/secret|-v|/run/token:ro|app",
      "mysql|-p|shop",
      "mysql|--password|--host|db",
      "docker|run|--name|mongo|-p|27017:27017|-p8080:80|-u|1000:1000|app:1@sha256:abc",
      "docker|login|--password-stdin|registry",
      "psql|--no-password|shop",
      "app|--token-file|/run/token|--key|/etc/tls.key|--max-tokens|100|--bypass|cache",
      "env|PWD=/home/bob|npm_config_user_agent=npm|PASSWORD=|make",
      "kubectl|get|secret|shop",
      "passwd|bob",
      "git|clone|ssh://git@host:22/a.git|git@host:a/b.git",
      "curl|http://host:8080/@scope/name|https://host/a@b",
      "java|-cp|lib/token:lib/a.jar:token.jar:b.jar|org.Main",
      "python3|-u|-m|http.server|8000",
      "sh|-c|for i in 1 2; do echo \"it's $i\"; done",
      "postgres: bob shop 10.0.0.1(5432) idle",
      "sshd: bob@pts/0",
      "nginx: master process /usr/sbin/nginx -g daemon on;",
      "/vendor/bin/hw/android.hardware.health@2.1-service",
      "com.example.password:autofill",
      "TokenManager:1",
      "kworker/u8:2-events_unbound",
      "",
  });
}

TEST(Credentials, AThreadsNameMayBeATitleThatWasCut) {
  for (const auto& [name, masked] : {std::pair("redis://:s3cret", "redis://***"),
                                     {"amqp://bob:Zq71", "amqp://***"},
                                     {"w pw=Zq72x", "w pw=***"},
                                     {"job(token=Zq75x", "job(token=***"},
                                     {"a=Zq7 b://Zq7", "a=***"},
                                     {"bob:Zq73x@db", "bob:***@db"},
                                     {"app -pZq74x", "app -p***"}}) {
    EXPECT_EQ(MaskThreadName(name), masked);
    EXPECT_EQ(MaskThreadName(masked), masked);
  }
  for (const char* const name :
       {"kworker/0:1", "TokenManager:1", "Binder:123_4", "postgres: walwr", "worker --shard=", ""})
    EXPECT_EQ(MaskThreadName(name), name);
}

TEST(Credentials, EachArgumentKeepsItsPlace) {
  EXPECT_THAT(MaskCredentials(std::vector<std::string>{"app", "", "--token", "x", ""}),
              testing::ElementsAre("app", "", "--token", "***", ""));
  EXPECT_THAT(MaskCredentials(std::vector<std::string>{}), testing::IsEmpty());
}

// Any process on the machine chooses these bytes.
TEST(Credentials, AnyBytesKeepTheirArguments) {
  constexpr std::string_view kPieces[] = {
      "|",   " ",       "'",          "\"", "\\",      "=",          ":",     "://", "@",
      "/",   "-p",      "-u",         "-c", ";",       "{",          "&",     "1",   "x",
      "%",   "-",       "\xff",       "\n", "token",   "--password", "mysql", "a_b", "htpasswd",
      "-bC", "sqlplus", "identified", "by", "sudo -S", "<<<"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  for (int round = 0; round < 50'000; ++round) {
    std::string given;
    for (size_t left = random() % 12; left > 0; --left)
      given += kPieces[random() % std::size(kPieces)];
    ASSERT_EQ(std::ranges::count(Mask(given), '|'), std::ranges::count(given, '|')) << given;
  }
}

}  // namespace
}  // namespace tracerd
