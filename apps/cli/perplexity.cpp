#include "rushlight/perplexity.h"

#include <fmt/core.h>

#include "commands.h"
#include "console.h"
#include "input.h"

namespace rushlight::cli {

void run_perplexity(const Arguments& arguments) {
  const std::string text = read_text(arguments.file);
  const LoadOptions& load = arguments.load;
  const LanguageModel model = LanguageModel::load(arguments.model, load);
  PerplexityOptions options = {.context = load.context, .max_tokens = arguments.generation.max_tokens};
  if (arguments.against) {
    options.against = LanguageModel::load(
        *arguments.against, {.device = load.device, .threads = load.threads, .progress = load.progress});
  }
  options.progress = [](std::int64_t done, std::int64_t total) {
    print_note(fmt::format("{} of {} tokens", done, total));
  };

  const Perplexity result = perplexity(model, text, options);
  if (arguments.json) return print_result(result.to_json().text + "\n");
  print_result(fmt::format("perplexity      {:.4f} ± {:.4f} over {} tokens, in windows of {}\n",
                           result.perplexity, result.standard_error, result.tokens, result.context));
  if (const auto& other = result.against) {
    print_result(fmt::format("against         {:.4f} ± {:.4f}\n", other->perplexity, other->standard_error));
    print_result(fmt::format("KL divergence   mean {:.5f}, median {:.5f}, 99th percentile {:.5f}\n",
                             other->mean_kl, other->median_kl, other->p99_kl));
    print_result(fmt::format("same top token  {:.1f}%\n", 100 * other->top_token_agreement));
  }
}

}  // namespace rushlight::cli
