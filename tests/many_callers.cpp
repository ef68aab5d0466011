// Threads share each model that is named, cancelling now and then, and check every reply against the same
// request run alone. test_builds.py runs this, also under ThreadSanitizer.

#include <atomic>
#include <iostream>
#include <random>
#include <thread>

#include "rushlight/language_model.h"

namespace {

using namespace rushlight;

bool replies_agree(const LanguageModel& shared, const LanguageModel& alone, unsigned seed) {
  std::mt19937 random(seed);
  for (int round = 0; round < 5; ++round) {
    std::vector<Token> prompt(1 + random() % 90);
    for (size_t at = 0; at < prompt.size(); ++at) {
      prompt[at] = static_cast<Token>(10 + (at < 50 ? at : random()) % 7);
    }
    const GenerationOptions options = {.max_tokens = 20,
                                       .logit_bias = {{{10, 12}, {11, 12}}},
                                       .seed = round,
                                       .logprobs = 2,
                                       .ignore_eos = true};
    ReplyStream stream = shared.complete_stream(prompt, options);
    stream.next();
    if (random() % 4 == 0) continue;
    if (stream.finish().logprobs != alone.complete(prompt, options).logprobs) return false;
  }
  return true;
}

}  // namespace

int main(int count, char** paths) {
  std::atomic<int> failures = 0;
  for (int index = 1; index < count; ++index) {
    const auto shared = LanguageModel::load(paths[index], {.threads = 3});
    const auto alone =
        LanguageModel::load(paths[index], {.threads = 2, .prefix_cache = false, .draft = false});
    std::vector<std::jthread> callers;
    callers.reserve(4);
    for (unsigned seed = 0; seed < 4; ++seed) {
      callers.emplace_back([&, seed] { failures += replies_agree(shared, alone, seed) ? 0 : 1; });
    }
  }
  std::cout << failures << " callers saw a different reply\n";
  return failures == 0 ? 0 : 1;
}
