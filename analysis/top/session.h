// `top` without its terminal: keys go in, and screens come out.

#ifndef TRACERD_ANALYSIS_TOP_SESSION_H_
#define TRACERD_ANALYSIS_TOP_SESSION_H_

#include <functional>
#include <string>

#include "analysis/top/keys.h"
#include "analysis/top/lists.h"
#include "analysis/top/screen.h"
#include "analysis/top/timeline.h"

namespace tracerd::top {

class Session {
 public:
  // Gets the window in view, and returns the path of its page.
  using WritePage =
      std::function<Result<std::string>(const history::HistoryReader& history, int64_t from_time,
                                        int64_t to_time, const std::string& cgroup)>;

  // The timeline must have a scene.
  Session(Timeline* timeline, WritePage write_page)
      : timeline_(timeline), write_page_(std::move(write_page)) {}

  void Press(Key key, int64_t now);
  // It stays until the next key.
  void Tell(std::string message) { message_ = std::move(message); }
  // No more moments will come.
  void EndLiveView() { is_live_ = false; }
  bool has_quit() const { return has_quit_; }

  // No line is wider than the screen, unless that is very narrow.
  Screen Draw(ScreenSize size, int64_t now);
  // For a pipe or a file: with no cursor, and with the nearest incident in full.
  Screen DrawOnce(int width, int64_t now) const;

 private:
  enum class Prompt : uint8_t { kNone, kFilter, kJumpAhead, kJumpBack };

  void PressInPrompt(Key key, int64_t now);
  // Each returns whether the key is one of its own.
  bool MoveCursor(Key key);
  bool ChangeList(Key key);
  bool MoveInTime(Key key);
  void Jump(const std::string& text, bool is_ahead, int64_t now);
  void ChangeSpan(int by);
  void Zoom();
  void SavePage();
  void Check(const Status& status);

  std::string DescribeState(int64_t now) const;
  Screen DrawTop(int width, std::string_view state, size_t lines_of_incident) const;
  Line DrawTabs(int width) const;
  Screen DrawRows(const List& list, int height);
  Screen DrawLastLines(int width) const;

  Timeline* const timeline_;
  const WritePage write_page_;
  Choices choices_;
  Prompt prompt_ = Prompt::kNone;
  std::string typed_;
  std::string message_;
  bool is_live_ = true;
  bool shows_help_ = false;
  bool has_quit_ = false;

  // Once the user has picked a row, the cursor stays with it as the order changes.
  std::string picked_id_;
  int cursor_ = 0;
  int first_line_ = 0;
  // As last drawn.
  ScreenSize size_;
  int list_height_ = 1;
};

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_SESSION_H_
