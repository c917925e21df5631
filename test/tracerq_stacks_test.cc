// Stacks as they leave tracerq: exports, diffs and the page's flame graphs.

#include <fmt/format.h>

#include "test/proto_view.h"
#include "test/shell_fixture.h"

namespace tracerd {
namespace {

using testing::HasSubstr;
using testing::Not;

class TracerqStacks : public ShellTest {
 protected:
  // main calls a function with a hostile name, which holds `size`, and Other, which holds 1 MiB.
  void WriteTrace(const std::string& name, int64_t size) const {
    Write(name + ".pftrace",
          EncodeTrace(TextProcess(7, "billing") + TextEvent(1, 7, "print { buf: 'x' }") +
                      fmt::format(R"(
      packet {{ timestamp: 100 interned_data {{
        function_names {{ iid: 1 str: "main" }} function_names {{ iid: 3 str: "Other" }}
        function_names {{ iid: 2 str: "</script><img src=x>;'\n" }}
        frames {{ iid: 1 function_name_id: 1 }} frames {{ iid: 2 function_name_id: 2 }} frames {{ iid: 3 function_name_id: 3 }}
        callstacks {{ iid: 1 frame_ids: [1, 2] }} callstacks {{ iid: 2 frame_ids: [1, 3] }} }}
        profile_packet {{ process_dumps {{ pid: 7 samples {{ callstack_id: 1 self_allocated: {} alloc_count: 3 }}
                                                  samples {{ callstack_id: 2 self_allocated: 1048576 alloc_count: 1 }} }} }} }})",
                                  size)));
  }
};

TEST_F(TracerqStacks, EachFoldedStackIsOneLine) {
  WriteTrace("a", 3 << 20);
  EXPECT_EQ(Sh("tracerq export --format folded a.pftrace"),
            "billing;main;</script><img src=x>:'\\x0a 3145728\nbilling;main;Other 1048576");
}

TEST_F(TracerqStacks, APprofFileHasItsSamplesFromTheLeaf) {
  WriteTrace("a", 3 << 20);
  const std::string fields =
      Sh("tracerq export --format pprof a.pftrace -o a.gz; zcat a.gz | protoc --decode_raw | tr -d "
         "' \n'");
  EXPECT_THAT(fields, HasSubstr("2{1:21:12:32:3145728"));
  EXPECT_THAT(fields, HasSubstr(R"(6:""6:"inuse_objects"6:"count"6:"inuse_space"6:"bytes")"));
}

TEST_F(TracerqStacks, WhatATraceLacksIsAnError) {
  WriteTrace("a", 1);
  EXPECT_THAT(Sh("fails tracerq export --format folded --kind pages a.pftrace 2>&1"),
              HasSubstr("no stacks of the kind pages, only heap"));
  EXPECT_THAT(Sh("fails tracerq export --format folded $PROJECT/test/data/format-1.pftrace 2>&1"),
              HasSubstr("has no stacks"));
  EXPECT_THAT(Sh("fails tracerq export --format folded a.pftrace -o a.pftrace 2>&1"),
              HasSubstr("the trace itself"));
  EXPECT_THAT(Sh("fails tracerq info a.pftrace --symbols nowhere 2>&1"),
              HasSubstr("cannot read the symbols in nowhere"));
}

TEST_F(TracerqStacks, ADiffShowsTheStackThatGrew) {
  WriteTrace("a", 3 << 20);
  WriteTrace("b", 9 << 20);
  const std::string text = Sh("tracerq diff a.pftrace b.pftrace");
  EXPECT_THAT(
      text, testing::ContainsRegex(
                "Stacks that grew\n.*billing +heap +</script>.* main +3.0 MiB +9.0 MiB +6.0 MiB"));
  EXPECT_THAT(text, Not(HasSubstr("Other")));
  EXPECT_EQ(
      Sh("tracerq diff a.pftrace b.pftrace --format json | jq '.[0].details[0].change_bytes'"),
      "6291456");
}

TEST_F(TracerqStacks, TheFlameGraphSearchesAndZoomsAndKeepsNamesAsText) {
  WriteTrace("a", 3 << 20);
  Sh("tracerq report a.pftrace -o a.html");
  Write("a.html", Read("a.html") + R"(<script>
    const box = document.querySelector('.flame input');
    box.value = 'oth';
    box.dispatchEvent(new Event('input'));
    const other = document.querySelector('g[name=Other]');
    const widthBefore = other.getAttribute('width');
    other.dispatchEvent(new Event('click'));
    document.title = [document.querySelector('.flame .details').textContent, other.getAttribute('width') / widthBefore,
                      document.images.length].join(' / ');
    </script>)");
  EXPECT_THAT(Browse("a.html").out, HasSubstr("<title>Matches: 1.0 MiB, 25.0% / 4 / 0</title>"));
}

}  // namespace
}  // namespace tracerd
