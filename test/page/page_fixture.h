// Tests that make a page with tracerq and read it as a person would. All share one browser. A test
// fails if its page has said anything to the console.

#ifndef TRACERD_TEST_PAGE_PAGE_FIXTURE_H_
#define TRACERD_TEST_PAGE_PAGE_FIXTURE_H_

#include <string>

#include "test/page/browser.h"
#include "test/shell_fixture.h"

namespace tracerd {

class PageTest : public ShellTest {
 protected:
  // Guests recorded them. The first has a cgroup that fills between two polls. The second has a
  // kill, and stacks with lines.
  static constexpr const char* kTwoWriters = "$PROJECT/test/data/two-writers.pftrace";
  static constexpr const char* kGuest = "$PROJECT/test/releases/0.2.0/guest.pftrace";

  void TearDown() override;

  static Browser& browser();

  // Runs `tracerq ARGUMENTS -o page.html`, and opens that. Returns what was printed.
  std::string Show(const std::string& arguments,
                   Browser::Device device = Browser::Device::kDesktop);

  // An element is given by a CSS selector, and is the first that also has the text `having`.
  struct Element {
    // NOLINTNEXTLINE(google-explicit-constructor): most are a selector alone.
    Element(const char* css, std::string text = "") : selector(css), having(std::move(text)) {}
    std::string Script() const;

    std::string selector;
    std::string having;
  };

  // As it is shown, with one space for each run of spaces and line breaks.
  static std::string TextOf(const Element& element);
  // Scrolls it into view. `x` is a part of its width.
  static ScreenPoint PointOn(const Element& element, double x = 0.5);
  static void Click(const Element& element) { browser().Click(PointOn(element)); }
  // Fails if the Tab key never gets there.
  static void TabTo(const Element& element);

  // These are of the first chart. Its height is read from the pixels of its stack.
  static ScreenPoint PointAt(double seconds);
  static double MebibytesDrawnAt(double seconds);

  // `render` waits half a second for a CPU that `make` has.
  void WriteStalls(const std::string& name) const;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_PAGE_PAGE_FIXTURE_H_
