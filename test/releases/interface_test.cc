// The commands, flags, exit statuses, config fields, SQL tables, JSON keys and control messages of
// a release keep working in every later one. Today's programs may offer more.

#include <set>

#include "base/strings.h"
#include "test/releases/releases.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

// The lines of `released` that `today` lacks.
std::string MissingLines(std::string_view released, std::string_view today) {
  const std::vector<std::string_view> lines = Split(today, "\n");
  const std::set<std::string_view> offered(lines.begin(), lines.end());
  std::string missing;
  for (const std::string_view line : Split(released, "\n")) {
    if (!offered.contains(line)) missing.append(line) += '\n';
  }
  return missing;
}

class InterfaceTest : public ShellTest, public testing::WithParamInterface<std::string> {};

TEST_P(InterfaceTest, StillOffersAllThatTheReleaseDid) {
  Sh("$PROJECT/test/releases/describe.sh $PROJECT/daemon/tracerd $PROJECT/analysis/tracerq "
     "$PROJECT today");
  for (const std::string file : {"flags.txt", "exit_statuses.txt", "config_fields.txt", "sql.txt",
                                 "json_keys.txt", "control_fields.txt"}) {
    const std::string released = OrThrow(ReadFile(GetParam() + "/" + file));
    EXPECT_NE(released, "") << file;
    EXPECT_EQ(MissingLines(released, Read("today/" + file)), "") << "no longer true, of " << file;
  }
}

INSTANTIATE_TEST_SUITE_P(Releases, InterfaceTest, testing::ValuesIn(ReleaseDirectories()));

}  // namespace
}  // namespace tracerd
