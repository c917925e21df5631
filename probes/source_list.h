// The data sources of one recording, before they are made.
//
// A source is made only when those before it have been prepared, since what they have found out
// decides whether it is needed. So Add returns a stand-in, which later sources take as an argument:
//
//   const Later<FtraceSource*> kernel = list.Add(MakeFtraceSource, hub);
//   list.Add(MakeKernelTriggers, kernel);   // MakeKernelTriggers(context, FtraceSource*)
//
// No source can thus use one that comes after it, and it is destroyed before those that it uses.

#ifndef TRACERD_PROBES_SOURCE_LIST_H_
#define TRACERD_PROBES_SOURCE_LIST_H_

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "probes/data_source.h"

namespace tracerd {

// An argument whose value is known when the source that takes it is made.
template <typename T>
class Later {
 public:
  explicit Later(std::function<T()> get) : get_(std::move(get)) {}

  T get() const { return get_(); }
  // NOLINTNEXTLINE(google-explicit-constructor): it is passed in the value's place.
  operator T() const { return get_(); }

 private:
  std::function<T()> get_;
};

class SourceList {
 public:
  // Returns null if the recording does not ask for that source.
  using Factory = std::function<std::unique_ptr<DataSource>(const SourceContext&)>;

  // The source will be make(context, arguments...).
  template <typename Source, typename... Parameters, typename... Arguments>
  Later<Source*> Add(std::unique_ptr<Source> (*make)(const SourceContext&, Parameters...),
                     Arguments... arguments) {
    const auto made = std::make_shared<Source*>();
    factories_.emplace_back([make, made, arguments...](const SourceContext& context) {
      std::unique_ptr<Source> source = make(context, arguments...);
      *made = source.get();
      return source;
    });
    return Later<Source*>([made] { return *made; });
  }

  const std::vector<Factory>& factories() const { return factories_; }

 private:
  std::vector<Factory> factories_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_SOURCE_LIST_H_
