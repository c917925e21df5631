// tracerq's standard output and standard error.

#ifndef TRACERD_ANALYSIS_CLI_TERMINAL_H_
#define TRACERD_ANALYSIS_CLI_TERMINAL_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace tracerd {

// Buffered. A failure ends the program, quietly if the reader has gone.
void WriteOut(std::string_view text);
void FlushOut();

// Escapes what a terminal would act on.
void Warn(std::string_view message);

// A percentage on standard error, if that is a terminal. Nothing for a short load.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();

  void Update(double done);

 private:
  const uint64_t show_time_;
  int percent_ = 0;
  bool is_shown_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_TERMINAL_H_
