// tracerq's standard output and standard error.

#ifndef TRACERD_ANALYSIS_CLI_TERMINAL_H_
#define TRACERD_ANALYSIS_CLI_TERMINAL_H_

#include <atomic>
#include <condition_variable>
#include <string_view>
#include <thread>

namespace tracerd {

// Buffered. A failure ends the program, quietly if the reader has gone.
void WriteOut(std::string_view text);
void FlushOut();

// In columns: what COLUMNS says, or else the terminal's, or else kWidthWithoutTerminal.
int OutputWidth();

// Escapes what a terminal would act on.
void Warn(std::string_view message);

// While it lives, a line on standard error says how long a step has taken and, where that is known,
// how far it has come. It is only for a terminal, and not for a short step. It ends for good when
// output begins that may reach the same screen.
class ProgressLine {
 public:
  // Such as "Loading". It must outlive this.
  explicit ProgressLine(std::string_view activity);
  ~ProgressLine();

  // From 0 to 1.
  void Update(double done) {
    percent_.store(static_cast<int>(done * 100), std::memory_order_relaxed);
  }

 private:
  void ShowUntilOver(std::string_view activity);

  std::atomic<int> percent_ = 0;
  bool is_over_ = false;
  std::condition_variable ended_;
  std::thread thread_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_TERMINAL_H_
