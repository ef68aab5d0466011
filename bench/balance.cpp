// balance MODEL prints how evenly a step's work would divide over 16 and 64 threads, on any machine.
//
// It stands in for the thread pool: each region's tasks run in turn and are timed, and each goes to the
// imagined thread that is free first. What runs between regions counts as one thread's. Memory bandwidth and
// the cost of a barrier are left out, so this shows the division of work, and is no speed.

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <numeric>
#include <utility>

#include "base/thread_pool.h"
#include "rushlight/language_model.h"

namespace {

struct Seconds {
  double in_regions = 0;
  double busiest = 0;  // Of the busiest thread, summed over the regions.
} counted;

double processor_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// The share of all threads' time in regions that is work, and the share of the work that is outside them.
template <class Work>
std::string shares_of(int threads, const Work& work) {
  counted = {};
  const double start = processor_seconds();
  work();
  const double outside = 1 - counted.in_regions / (processor_seconds() - start);
  return fmt::format("{:.0f}%, {:.1f}%", 100 * counted.in_regions / (threads * counted.busiest),
                     100 * outside);
}

int imagined_threads = 1;

}  // namespace

void rushlight::detail::run_in_parallel(int, int count, const void* work, void (*call)(const void*, int)) {
  std::vector<double> busy(imagined_threads);
  double start = processor_seconds();
  for (int index = 0; index < count; ++index) {
    call(work, index);
    const double end = processor_seconds();
    *std::ranges::min_element(busy) += end - std::exchange(start, end);
  }
  counted.in_regions += std::accumulate(busy.begin(), busy.end(), 0.0);
  counted.busiest += std::ranges::max(busy);
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  fmt::print("| Threads | Prefill 512 | Decode | Decode at 4,096 |\n| --- | --- | --- | --- |\n");
  for (const int threads : {16, 64}) {
    imagined_threads = threads;
    const auto model = rushlight::LanguageModel::load(arguments[1], {.threads = threads, .draft = false});
    const auto run = [&](int prompt_tokens, rushlight::Token token, int reply_tokens) {
      model.complete(std::vector(prompt_tokens, token),
                     {.max_tokens = reply_tokens, .temperature = 0, .ignore_eos = true});
    };
    run(4097, 10, 1);  // Warms up, and caches the long prompt.
    const std::string prefill = shares_of(threads, [&] { run(512, 11, 1); });
    const std::string decode = shares_of(threads, [&] { run(1, 12, 32); });
    const std::string deep = shares_of(threads, [&] { run(4097, 10, 32); });
    fmt::print("| {} | {} | {} | {} |\n", threads, prefill, decode, deep);
  }
}
