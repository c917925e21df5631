#include "test/page/browser.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "base/process.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

using nlohmann::json;

constexpr int kPatienceMs = 90'000;

// The end to read, and the end to write.
std::pair<UniqueFd, UniqueFd> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

}  // namespace

Browser::Browser() : profile_("/tmp/tracerd-browser-XXXXXX") {
  if (mkdtemp(profile_.data()) == nullptr) throw std::runtime_error("cannot make a profile");
  UniqueFd its_commands;
  UniqueFd its_answers;
  std::tie(its_commands, commands_) = MakePipe();
  std::tie(answers_, its_answers) = MakePipe();
  const UniqueFd log = OrThrow(OpenFile(profile_ + "/log", O_WRONLY | O_CREAT));
  leader_ = OrThrow(SpawnGroup(
      {"env", "HOME=" + profile_, "chromium", "--headless", "--no-sandbox", "--disable-gpu",
       "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
       "--remote-debugging-pipe", "--user-data-dir=" + profile_, "--no-startup-window"},
      {{log.get(), 1}, {log.get(), 2}, {its_commands.get(), 3}, {its_answers.get(), 4}}));
}

Browser::~Browser() {
  kill(-leader_, SIGKILL);
  WaitFor(leader_);
  std::error_code ignored;
  std::filesystem::remove_all(profile_, ignored);
}

void Browser::Open(const std::string& path, Device device) {
  session_.clear();
  const std::string earlier_tab = tab_;
  tab_ = Call("Target.createTarget", {{"url", "about:blank"}})["targetId"];
  if (!earlier_tab.empty()) Call("Target.closeTarget", {{"targetId", earlier_tab}});
  session_ = Call("Target.attachToTarget", {{"targetId", tab_}, {"flatten", true}})["sessionId"];
  for (const char* const domain : {"Page", "Runtime", "Log"}) Call(std::string(domain) + ".enable");
  const bool is_phone = device == Device::kPhone;
  Call("Emulation.setDeviceMetricsOverride", {{"width", is_phone ? 390 : 1280},
                                              {"height", 800},
                                              {"deviceScaleFactor", 1},
                                              {"mobile", is_phone}});
  Call("Emulation.setTouchEmulationEnabled", {{"enabled", is_phone}});
  Call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
  has_loaded_ = false;
  Call("Page.navigate", {{"url", "file://" + path}});
  while (!has_loaded_) Receive();
  WaitUntilDrawn();
}

json Browser::Evaluate(const std::string& script) {
  const json answer =
      Call("Runtime.evaluate",
           {{"expression", script}, {"awaitPromise", true}, {"returnByValue", true}});
  if (answer.contains("exceptionDetails"))
    throw std::runtime_error(script + ": " + answer["result"].dump());
  return answer["result"].value("value", json());
}

void Browser::Hover(ScreenPoint point) {
  Mouse("mouseMoved", point, /*is_held=*/false);
  WaitUntilDrawn();
}

void Browser::Click(ScreenPoint point) { Drag(point, point); }

void Browser::Drag(ScreenPoint from, ScreenPoint to) {
  Mouse("mouseMoved", from, /*is_held=*/false);
  Mouse("mousePressed", from, /*is_held=*/true);
  if (to.x != from.x) Mouse("mouseMoved", to, /*is_held=*/true);
  Mouse("mouseReleased", to, /*is_held=*/true);
  WaitUntilDrawn();
}

void Browser::Tap(ScreenPoint point) {
  Touch("touchStart", {point});
  Touch("touchEnd", {});
  WaitUntilDrawn();
}

void Browser::Swipe(ScreenPoint from, ScreenPoint to) {
  constexpr int kSteps = 5;
  Touch("touchStart", {from});
  for (int step = 1; step <= kSteps; ++step) {
    const double part = static_cast<double>(step) / kSteps;
    Touch("touchMove", {{from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part}});
    WaitUntilDrawn();
  }
  Touch("touchEnd", {});
  WaitUntilDrawn();
}

void Browser::Press(const std::string& key) {
  json event = {{"type", "keyDown"}, {"key", key}};
  // The browser's own actions go by these.
  if (key == "Tab") event["windowsVirtualKeyCode"] = '\t';
  if (key == "Enter") event["text"] = "\r";
  Call("Input.dispatchKeyEvent", event);
  Call("Input.dispatchKeyEvent", {{"type", "keyUp"}, {"key", key}});
}

void Browser::Type(const std::string& text) { Call("Input.insertText", {{"text", text}}); }

std::string Browser::Print() {
  return Call("Page.printToPDF", {{"paperWidth", 8.27}, {"paperHeight", 11.69}})["data"];
}

std::vector<std::string> Browser::TakeComplaints() { return std::exchange(complaints_, {}); }

json Browser::Call(const std::string& method, const json& parameters) {
  json command = {{"id", ++last_id_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) command["sessionId"] = session_;
  OrThrow(WriteAll(commands_.get(), command.dump() + '\0', "the browser"));
  json message = Receive();
  while (message.value("id", 0) != last_id_) message = Receive();
  if (message.contains("error")) throw std::runtime_error(method + ": " + message["error"].dump());
  return message["result"];
}

// Each message ends with a zero byte.
json Browser::Receive() {
  while (received_.find('\0') == std::string::npos) {
    std::array<char, 1 << 16> buffer{};
    pollfd waiting = {.fd = answers_.get(), .events = POLLIN};
    const ssize_t size = poll(&waiting, 1, kPatienceMs) == 1
                             ? read(answers_.get(), buffer.data(), buffer.size())
                             : 0;
    if (size <= 0)
      throw std::runtime_error("no answer from chromium: " + OrThrow(ReadFile(profile_ + "/log")));
    received_.append(buffer.data(), size);
  }
  const size_t end = received_.find('\0');
  json message = json::parse(received_.substr(0, end));
  received_.erase(0, end + 1);

  const std::string event = message.value("method", "");
  if (event == "Page.loadEventFired") has_loaded_ = true;
  if (event == "Runtime.exceptionThrown" || event == "Runtime.consoleAPICalled" ||
      event == "Log.entryAdded")
    complaints_.push_back(message["params"].dump());
  return message;
}

void Browser::Mouse(const char* type, ScreenPoint point, bool is_held) {
  Call("Input.dispatchMouseEvent", {{"type", type},
                                    {"x", point.x},
                                    {"y", point.y},
                                    {"button", is_held ? "left" : "none"},
                                    {"clickCount", is_held ? 1 : 0}});
}

void Browser::Touch(const char* type, const std::vector<ScreenPoint>& fingers) {
  json points = json::array();
  for (const ScreenPoint& finger : fingers) points.push_back({{"x", finger.x}, {"y", finger.y}});
  Call("Input.dispatchTouchEvent", {{"type", type}, {"touchPoints", points}});
}

void Browser::WaitUntilDrawn() {
  Evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
}

}  // namespace tracerd
