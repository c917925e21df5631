#include "probes/atrace/atrace.h"

#include <set>

#include "base/android.h"
#include "config/categories.h"

namespace tracerd {

void Atrace::Add(const void* user, const FtraceSettings& settings,
                 const std::function<void(Status)>& then) {
  Wish wish{.apps = settings.apps};
  for (const std::string& category : settings.categories) {
    // `atrace` would take it for an option.
    if (category.starts_with('-')) return then(Error("\"{}\" is no category", category));
    if (SwitchesOnAppMarkers(category)) wish.categories.push_back(category);
  }
  wishes_[user] = std::move(wish);
  worker_.Run(MakeUpdate(), [this, user, then](const Status& status) {
    if (!status.ok() && wishes_.erase(user) != 0) Update();
    then(status);
  });
}

void Atrace::Update() {
  worker_.Run([update = MakeUpdate()] { (void)update(); });
}

std::function<Status()> Atrace::MakeUpdate() const {
  std::set<std::string> categories;
  std::set<std::string> apps;
  for (const auto& [user, wish] : wishes_) {
    categories.insert(wish.categories.begin(), wish.categories.end());
    apps.insert(wish.apps.begin(), wish.apps.end());
  }
  return [categories, apps] {
    return SetAtraceTags({categories.begin(), categories.end()}, {apps.begin(), apps.end()});
  };
}

}  // namespace tracerd
