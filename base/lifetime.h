#ifndef TRACERD_BASE_LIFETIME_H_
#define TRACERD_BASE_LIFETIME_H_

#include <memory>
#include <utility>

namespace tracerd {

// A member for an object that hands callbacks to something that outlives it.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  // The same callback, which does nothing once this has been destroyed.
  template <typename Function>
  auto Guard(Function callback) const {
    return [alive = std::weak_ptr(token_), callback = std::move(callback)](auto... arguments) {
      if (!alive.expired()) callback(std::move(arguments)...);
    };
  }

 private:
  const std::shared_ptr<char> token_ = std::make_shared<char>();
};

}  // namespace tracerd

#endif  // TRACERD_BASE_LIFETIME_H_
