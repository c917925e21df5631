// A headless Chromium with one tab, driven through the DevTools protocol on a pair of pipes.
//
// Keys, clicks and touches enter as a device's would, so the browser itself decides what is focused
// and what scrolls. Every failure throws.

#ifndef TRACERD_TEST_PAGE_BROWSER_H_
#define TRACERD_TEST_PAGE_BROWSER_H_

#include <sys/types.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace tracerd {

// In CSS pixels, from the window's corner.
struct ScreenPoint {
  double x = 0;
  double y = 0;
};

class Browser {
 public:
  enum class Device { kDesktop, kPhone };

  Browser();
  ~Browser();

  // In a new tab.
  void Open(const std::string& path, Device device);
  // The value of an expression, or of the promise that it gives.
  nlohmann::json Evaluate(const std::string& script);

  void Hover(ScreenPoint point);
  void Click(ScreenPoint point);
  void Drag(ScreenPoint from, ScreenPoint to);
  void Tap(ScreenPoint point);
  void Swipe(ScreenPoint from, ScreenPoint to);
  // By its name in the DOM, such as "Tab".
  void Press(const std::string& key);
  void Type(const std::string& text);
  // A PDF in Base64, as the print dialog makes it for A4 without "background graphics".
  std::string Print();

  // Exceptions and messages on the console since the last call.
  std::vector<std::string> TakeComplaints();

 private:
  nlohmann::json Call(const std::string& method,
                      const nlohmann::json& parameters = nlohmann::json::object());
  nlohmann::json Receive();
  void Mouse(const char* type, ScreenPoint point, bool is_held);
  void Touch(const char* type, const std::vector<ScreenPoint>& fingers);
  void WaitUntilDrawn();

  std::string profile_;
  pid_t leader_ = 0;
  UniqueFd commands_;
  UniqueFd answers_;
  std::string received_;
  int last_id_ = 0;
  std::string tab_;
  std::string session_;
  bool has_loaded_ = false;
  std::vector<std::string> complaints_;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_PAGE_BROWSER_H_
