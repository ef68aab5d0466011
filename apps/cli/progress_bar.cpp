#include "progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "console.h"
#include "rushlight/options.h"

namespace rushlight::cli {
namespace {

class ProgressBar {
 public:
  void operator()(const DownloadProgress& progress) {
    if (progress.file.empty()) return;
    const bool on_terminal = isatty(STDERR_FILENO);
    if (progress.file != file_) {
      file_ = progress.file;
      started_ = Clock::now();
      first_bytes_ = progress.bytes_done;
      done_ = false;
      if (!on_terminal) {
        print_note(fmt::format("Downloading {} ({})", file_, format_bytes(progress.bytes_total)));
      }
    }
    if (!on_terminal || done_) return;
    done_ = progress.bytes_done >= progress.bytes_total;

    constexpr int kWidth = 16;
    const double share =
        done_ ? 1 : static_cast<double>(progress.bytes_done) / static_cast<double>(progress.bytes_total);
    const double seconds = std::max(0.01, std::chrono::duration<double>(Clock::now() - started_).count());
    const auto rate =
        static_cast<double>(progress.bytes_done - std::min(first_bytes_, progress.bytes_done)) / seconds;
    fmt::print(stderr, "\r{:28.28} [{:{}}] {:3.0f}% of {}, {:.0f} MB/s\033[K{}", printable(file_),
               std::string(static_cast<size_t>(share * kWidth), '#'), kWidth, 100 * share,
               format_bytes(progress.bytes_total), rate / 1e6, done_ ? "\n" : "");
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::string file_;
  Clock::time_point started_;
  std::uint64_t first_bytes_ = 0;
  bool done_ = false;
};

}  // namespace

ProgressCallback progress_bar() { return ProgressBar(); }

StatusLine::StatusLine() : in_place_(isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO)) {}

bool StatusLine::due() const {
  return Clock::now() - shown_ >= std::chrono::milliseconds(in_place_ ? 250 : 5000);
}

void StatusLine::show(std::string_view text) {
  if (in_place_ && shown_ != started_) std::fputs("\033[A\033[K", stderr);
  shown_ = Clock::now();
  print_note(text);
}

double StatusLine::seconds() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }

}  // namespace rushlight::cli
