// What each key does.

#include <algorithm>
#include <climits>
#include <cwchar>

#include "analysis/top/session.h"
#include "base/typed_time.h"

namespace tracerd::top {

void Session::Press(Key key, int64_t now) {
  message_.clear();
  if (prompt_ != Prompt::kNone) return PressInPrompt(key, now);
  if (std::exchange(shows_help_, false)) return;
  if (MoveCursor(key) || ChangeList(key) || MoveInTime(key)) return;
  switch (int32_t{key}) {
    case 'q':
      has_quit_ = true;
      break;
    case '?':
    case 'h':
      shows_help_ = true;
      break;
    case 'z':
      Zoom();
      break;
    case 'w':
      SavePage();
      break;
    default:
      break;
  }
}

void Session::PressInPrompt(Key key, int64_t now) {
  constexpr size_t kLongest = 200;
  const Prompt prompt = prompt_;
  if (key == kEscape) typed_.clear();
  if (key == kEnter || key == kEscape) {
    prompt_ = Prompt::kNone;
  } else if (key == kBackspace) {
    while (typed_.size() > 1 && (typed_.back() & 0xc0) == 0x80) typed_.pop_back();
    if (!typed_.empty()) typed_.pop_back();
  } else if (key >= ' ' && key < kUp && typed_.size() < kLongest) {
    char bytes[MB_LEN_MAX];
    std::mbstate_t state{};
    const size_t size = std::wcrtomb(bytes, key, &state);
    if (size <= sizeof(bytes)) typed_.append(bytes, size);
  }
  if (prompt == Prompt::kFilter) {
    choices_.filter = typed_;
  } else if (key == kEnter) {
    Jump(typed_.empty() ? "10m" : typed_, prompt == Prompt::kJumpAhead, now);
  }
}

bool Session::MoveCursor(Key key) {
  const std::map<Key, int> moves = {
      {kUp, -1},         {kDown, 1},         {kPageUp, -list_height_}, {kPageDown, list_height_},
      {kHome, -cursor_}, {kEnd, INT_MAX / 2}};
  const bool opens = key == kEnter || key == '=' || key == kRight || key == kLeft;
  if (!moves.contains(key) && !opens) return false;
  const List list = MakeList(timeline_->scene(), choices_, size_.columns);
  if (list.rows.empty()) return true;
  cursor_ = std::clamp<int>(cursor_ + (opens ? 0 : moves.at(key)), 0,
                            static_cast<int>(list.rows.size()) - 1);
  picked_id_ = list.rows[cursor_].id;
  if (!opens) return true;
  const bool was_open = choices_.open_rows.erase(picked_id_) != 0;
  if (key == kRight || (key != kLeft && !was_open)) choices_.open_rows.insert(picked_id_);
  return true;
}

bool Session::ChangeList(Key key) {
  constexpr int kTabs = std::size(kTabNames);
  const int tab = static_cast<int>(choices_.tab);
  if (key >= '1' && key < '1' + kTabs) {
    choices_.tab = static_cast<Tab>(key - '1');
  } else if (key == kTab || key == kBackTab) {
    choices_.tab = static_cast<Tab>((tab + (key == kTab ? 1 : kTabs - 1)) % kTabs);
  } else if (key == 's' || key == 'S') {
    if (choices_.tabs_by_growth.erase(choices_.tab) == 0)
      choices_.tabs_by_growth.insert(choices_.tab);
  } else if (key == '/') {
    prompt_ = Prompt::kFilter;
    typed_ = choices_.filter;
  } else if (key == kEscape) {
    choices_.filter.clear();
    choices_.cgroup.clear();
    choices_.open_rows.clear();
  } else {
    return false;
  }
  picked_id_.clear();
  cursor_ = 0;
  return true;
}

bool Session::MoveInTime(Key key) {
  if (key == ' ') {
    Check(timeline_->GoTo(timeline_->follows_present() ? std::optional(timeline_->scene().time())
                                                       : std::nullopt));
  } else if (key == 't' || key == 'T') {
    Check(timeline_->Step(/*is_forward=*/key == 't'));
  } else if (key == 'j' || key == 'J') {
    prompt_ = key == 'j' ? Prompt::kJumpAhead : Prompt::kJumpBack;
    typed_.clear();
  } else if (key == '+' || key == '-') {
    ChangeSpan(key == '+' ? 1 : -1);
  } else {
    return false;
  }
  return true;
}

void Session::Jump(const std::string& text, bool is_ahead, int64_t now) {
  std::optional<int64_t> time = ParseTypedTime(text, now);
  if (const std::optional<int64_t> duration = time ? std::nullopt : ParseTypedDuration(text))
    time = timeline_->scene().time() + std::min(*duration, now) * (is_ahead ? 1 : -1);
  if (!time) return Tell(text + " is no time. Try 10m, 09:30, yesterday or 2h ago.");
  Check(timeline_->GoTo(time >= now ? std::nullopt : time));
}

void Session::ChangeSpan(int by) {
  constexpr int64_t kSpans[] = {kMinute, 10 * kMinute, kHour,     6 * kHour,
                                kDay,    7 * kDay,     30 * kDay, 365 * kDay};
  const int64_t place = std::ranges::find(kSpans, choices_.span) - std::begin(kSpans);
  choices_.span = kSpans[std::clamp<int64_t>(place + by, 0, std::ssize(kSpans) - 1)];
  Check(timeline_->SetSpan(choices_.span));
}

void Session::Zoom() {
  const List list = MakeList(timeline_->scene(), choices_, size_.columns);
  const bool goes_back = !choices_.cgroup.empty() && choices_.tab <= Tab::kPrograms;
  if (goes_back) {
    choices_.cgroup.clear();
    choices_.tab = Tab::kCgroups;
  } else if (cursor_ < std::ssize(list.rows)) {
    const ListRow& row = list.rows[cursor_];
    choices_.cgroup = row.cgroup == "/" ? "" : row.cgroup;
    choices_.tab = Tab::kHolders;
    if (row.time) Check(timeline_->GoTo(*row.time));
  }
  choices_.filter.clear();
  picked_id_.clear();
  cursor_ = 0;
}

void Session::SavePage() {
  const int64_t time = timeline_->scene().time();
  const Result<std::string> path =
      write_page_(timeline_->history(), time - choices_.span, time, choices_.cgroup);
  Tell(path.ok() ? "Wrote " + *path : path.status().message());
}

void Session::Check(const Status& status) {
  if (!status.ok()) Tell(status.message());
}

}  // namespace tracerd::top
