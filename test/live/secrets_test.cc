// Credentials in the command lines of real processes.

#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class LiveSecretsTest : public LiveTest {
 protected:
  // Two processes that are older than the recording, one with a title, and a recorded command.
  std::string Record(const std::string& flags) const {
    Sh(R"sh(secret=frperg$$
      perl -e 'open F, ">first"; sleep 600' -- "postgres://bob:$secret@db/x" "-p$secret" &
      TITLE="titled --token $secret" perl -e '$0 = $ENV{TITLE}; open F, ">second"; sleep 600' &
      until [ -e first ] && [ -e second ]; do sleep 0.01; done
      tracerd -q signal_generate -o a.pftrace )sh" +
       flags + R"sh( -- env "API_KEY=$secret" sh -c ": --token=$secret")sh");
    return Read("a.pftrace");
  }
};

TEST_F(LiveSecretsTest, CredentialsAreNotRecorded) {
  EXPECT_THAT(Record(""),
              AllOf(HasSubstr("postgres://bob:***@db/x"), HasSubstr("titled --token ***"),
                    HasSubstr("API_KEY=***"), Not(HasSubstr("frperg"))));
}

TEST_F(LiveSecretsTest, CommandLinesCanBeKeptWhole) {
  EXPECT_THAT(Record("--keep-command-lines"),
              AllOf(HasSubstr("postgres://bob:frperg"), HasSubstr("titled --token frperg"),
                    HasSubstr("API_KEY=frperg")));
}

}  // namespace
}  // namespace tracerd
