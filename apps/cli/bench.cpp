#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <random>

#include "commands.h"
#include "console.h"
#include "rushlight/language_model.h"
#include "rushlight/machine.h"

namespace rushlight::cli {
namespace {

struct Speeds {
  double prefill = 0;  // Tokens per second.
  double decode = 0;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

// Through the public API, so scheduling and sampling count. The prompts are random, and nothing is cached or
// guessed.
Speeds measure(const LanguageModel& model, const Arguments& arguments) {
  std::mt19937 random;
  const auto run = [&](int prompt_tokens, int reply_tokens) {
    std::vector<Token> prompt(prompt_tokens);
    for (Token& token : prompt) token = static_cast<Token>(random() % model.vocabulary_size());
    return model.complete(prompt, {.max_tokens = reply_tokens, .temperature = 0, .ignore_eos = true}).usage;
  };
  run(arguments.prefill_tokens, 2);  // Touches the memory that the timed runs will use.
  std::vector<double> prefill;
  std::vector<double> decode;
  for (int repeat = 0; repeat < arguments.repeats; ++repeat) {
    prefill.push_back(arguments.prefill_tokens / run(arguments.prefill_tokens, 1).prompt_seconds);
    const Usage usage = run(std::max(1, arguments.depth), arguments.decode_tokens + 1);
    decode.push_back((usage.completion_tokens - 1) / usage.completion_seconds);
  }
  return {median(prefill), median(decode)};
}

// The limits that `measure_machine` finds are the CPU's, so there are no shares of them.
void print_gpu_speeds(const LanguageModel& model, Speeds speeds, const Arguments& arguments) {
  const boost::json::object result = {{"backend", model.backend()},
                                      {"prefill_tokens_per_second", speeds.prefill},
                                      {"decode_tokens_per_second", speeds.decode}};
  print_result(arguments.json ? boost::json::serialize(result) + "\n"
                              : fmt::format("{} on {}: prefill {:.1f} tokens/s, decode {:.1f} tokens/s\n",
                                            arguments.model, model.device(), speeds.prefill, speeds.decode));
}

}  // namespace

void run_bench(const Arguments& arguments) {
  LoadOptions options = arguments.load;
  options.prefix_cache = options.draft = false;
  const LanguageModel model = LanguageModel::load(arguments.model, options);
  const ModelInfo& info = model.info();
  const Speeds speeds = measure(model, arguments);
  if (model.device() != "cpu") return print_gpu_speeds(model, speeds, arguments);
  const MachineLimits limits = measure_machine(model.threads());
  const double compute_share =
      speeds.prefill * static_cast<double>(info.products_per_token) / limits.int8_products_per_second;
  const double memory_share =
      speeds.decode * static_cast<double>(info.bytes_per_token) / limits.bytes_per_second;

  if (arguments.json) {
    const boost::json::object result = {{"backend", model.backend()},
                                        {"threads", model.threads()},
                                        {"weight_bytes", info.weight_bytes},
                                        {"kv_bytes_per_token", info.kv_bytes_per_token},
                                        {"prefill_tokens_per_second", speeds.prefill},
                                        {"decode_tokens_per_second", speeds.decode},
                                        {"int8_products_per_second", limits.int8_products_per_second},
                                        {"bytes_per_second", limits.bytes_per_second},
                                        {"prefill_share_of_limit", compute_share},
                                        {"decode_share_of_limit", memory_share}};
    return print_result(boost::json::serialize(result) + "\n");
  }
  print_result(fmt::format("{}: {} of weights, {}, {} threads\n", arguments.model,
                           format_bytes(info.weight_bytes), model.backend(), model.threads()));
  print_result(fmt::format(
      "prefill {:5} tokens {:8.1f} tokens/s  {:3.0f}% of {:.0f} billion int8 products/s\n",
      arguments.prefill_tokens, speeds.prefill, 100 * compute_share, limits.int8_products_per_second / 1e9));
  print_result(fmt::format("decode  {:5} tokens {:8.1f} tokens/s  {:3.0f}% of {:.1f} GB/s\n",
                           arguments.decode_tokens, speeds.decode, 100 * memory_share,
                           limits.bytes_per_second / 1e9));
}

}  // namespace rushlight::cli
