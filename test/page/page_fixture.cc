#include "test/page/page_fixture.h"

#include <fmt/format.h>

#include "test/proto_view.h"
#include "test/series_packets.h"

namespace tracerd {

using nlohmann::json;

void PageTest::TearDown() {
  EXPECT_THAT(browser().TakeComplaints(), testing::IsEmpty());
  ShellTest::TearDown();
}

Browser& PageTest::browser() {
  static Browser shared;
  return shared;
}

std::string PageTest::Show(const std::string& arguments, Browser::Device device) {
  std::string printed = Sh(fmt::format("TZ=UTC tracerq {} -o page.html", arguments));
  browser().Open(Path("page.html"), device);
  return printed;
}

std::string PageTest::Element::Script() const {
  return fmt::format(
      "[...document.querySelectorAll({})].find((each) => each.textContent.includes({}))",
      json(selector).dump(), json(having).dump());
}

std::string PageTest::TextOf(const Element& element) {
  return browser().Evaluate(element.Script() + R"(.innerText.replace(/\s+/g, ' ').trim())");
}

ScreenPoint PageTest::PointOn(const Element& element, double x) {
  const json box = browser().Evaluate(
      fmt::format("{0}.scrollIntoView({{block: 'center'}}), {0}.getBoundingClientRect().toJSON()",
                  element.Script()));
  return {box["x"].get<double>() + box["width"].get<double>() * x,
          box["y"].get<double>() + box["height"].get<double>() / 2};
}

void PageTest::TabTo(const Element& element) {
  constexpr int kMostStops = 200;
  for (int stop = 0; stop < kMostStops; ++stop) {
    browser().Press("Tab");
    if (browser().Evaluate("document.activeElement === " + element.Script())) return;
  }
  FAIL() << "the Tab key does not reach " << element.selector;
}

ScreenPoint PageTest::PointAt(double seconds) {
  ScreenPoint point = PointOn(".plot", 0);
  point.x +=
      browser().Evaluate(fmt::format("[...graphs][0].toDomXCoord({})", seconds)).get<double>();
  return point;
}

// The grid and a gap's tint are fainter than any band.
double PageTest::MebibytesDrawnAt(double seconds) {
  constexpr const char* kMeasure = R"((seconds) => {
    const [graph] = graphs;
    const canvas = document.querySelector('.plot canvas');
    const scale = canvas.width / canvas.clientWidth;
    const column = new OffscreenCanvas(1, canvas.height).getContext('2d');
    column.drawImage(canvas, -Math.round(graph.toDomXCoord(seconds) * scale), 0);
    const {data} = column.getImageData(0, 0, 1, canvas.height);
    const base = Math.floor((graph.toDomYCoord(0) - 1) * scale);
    let y = base;
    while (data[4 * y + 3] > 120) --y;
    return y === base ? 0 : graph.toDataYCoord(y / scale) / 2 ** 20;
  })";
  return browser().Evaluate(fmt::format("({})({})", kMeasure, seconds));
}

void PageTest::WriteStalls(const std::string& name) const {
  // Only `render` is still runnable when it leaves the CPU for the first time.
  const auto change = [](double seconds, int from, int to, bool is_asleep = true) {
    return TextEvent(TextTime(seconds), from,
                     fmt::format("sched_switch {{ prev_pid: {} prev_state: {:d} next_pid: {} }}",
                                 from, is_asleep, to));
  };
  Write(name, EncodeTrace(MadeRecording{"builder", 1}.Head() + TextProcess(7, "render") +
                          TextProcess(8, "make") + change(1, 0, 7) +
                          change(2, 7, 8, /*is_asleep=*/false) + change(2.5, 8, 7) +
                          change(3, 7, 0) + MadeRecording::Tail(3)));
}

}  // namespace tracerd
