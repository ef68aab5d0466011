#include "tasks/load_plan.h"

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/machine.h"
#include "base/thread_pool.h"
#include "hub/resolve.h"
#include "tasks/conventions.h"
#include "tasks/encoders/purpose.h"
#include "tasks/options.h"
#include "text/template/template.h"

namespace rushlight {
namespace {

// A step on a GPU expands each matrix once, and needs this many rows to pay for that.
constexpr int kGpuStepRows = 2048;

int choose_threads(const LoadOptions& options) {
  int threads = options.threads.value_or(std::min(usable_cores(), kMaxThreads));
  if (const std::string_view text = environment("RUSHLIGHT_THREADS"); !options.threads && !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), threads);
    if (error != std::errc() || end != text.end()) {
      fail("RUSHLIGHT_THREADS must be a number, not \"{}\"", text);
    }
  }
  if (threads < 1 || threads > kMaxThreads) {
    fail("threads must be from 1 to {}, not {}", kMaxThreads, threads);
  }
  return threads;
}

std::shared_ptr<const TokenPipeline> own_tokenizer(const Checkpoint& checkpoint) {
  if (checkpoint.format == Format::kSafetensors) return TokenPipeline::load(checkpoint.path);
  return about(checkpoint.path.string(), [&] { return TokenPipeline::from_gguf(checkpoint.settings); });
}

// The sizes seldom agree exactly: tables are padded, and a tokenizer may have markers that the model lacks.
void require_suitable(const TokenPipeline& borrowed, int vocabulary_size) {
  const double ratio = static_cast<double>(borrowed.size()) / vocabulary_size;
  if (ratio < 0.9 || ratio > 1.02) {
    fail("the tokenizer has {} tokens, which does not suit the model's vocabulary of {}", borrowed.size(),
         vocabulary_size);
  }
}

Scheduler::Limits limits_for(const ModelInfo& info, std::uint64_t budget, const LoadOptions& options) {
  Scheduler::Limits limits{.prefix_cache = options.prefix_cache, .draft = options.draft};
  limits.memory = budget - std::min(budget, info.weight_bytes);
  // A budget that the caller did not choose is mostly left to the rest of the machine.
  limits.kept_memory = std::min<size_t>(
      limits.memory, options.prefix_memory.value_or(options.memory ? limits.memory : limits.memory / 4));
  // Each expert sees only some of a step's rows, and needs enough of them to pay for reading it.
  if (info.bytes_per_token < info.weight_bytes) limits.rows *= 2;
  return limits;
}

// A usual layer of width w has 12 w^2 weights, and works in about 12 w floats for each token.
std::uint64_t working_bytes(const ModelInfo& info, const Scheduler::Limits& step) {
  const auto per_row =
      static_cast<std::uint64_t>(std::sqrt(12 * static_cast<double>(info.products_per_token) / info.layers));
  return sizeof(float) * (step.rows * per_row + std::uint64_t{1} * step.outputs * info.vocabulary_size);
}

bool has_float_weights(const ModelInfo& info) {
  std::uint64_t floats = 0;
  for (const BlockLayout& layout : kBlockLayouts) {
    const auto found = info.weight_types.find(std::string(layout.name));
    if (!layout.quantized() && found != info.weight_types.end()) floats += found->second;
  }
  return floats > info.parameters / 2;
}

}  // namespace

void require_token(Token token, const ModelInfo& info) {
  const int size = info.vocabulary_size;
  if (token < 0 || token >= size) fail("token id {} is outside the model's vocabulary of {}", token, size);
}

LoadBasis::LoadBasis(const LoadOptions& options) : Placement(options, choose_threads(options)) {
  options.check();
  if (!options.tokenizer.empty()) {
    tokenizer =
        TokenPipeline::load(resolve(options.tokenizer, Need::kTokenizer, {.progress = options.progress}));
  }
}

void LoadBasis::settle_tokenizer(const Checkpoint& checkpoint, int vocabulary_size) {
  if (tokenizer) return require_suitable(*tokenizer, vocabulary_size);
  tokenizer = own_tokenizer(checkpoint);
}

LoadPlan::LoadPlan(const LoadOptions& options) : LoadBasis(options), chat_template(options.chat_template) {
  if (!chat_template.empty()) about("chat_template", [&] { return Template(chat_template); });
}

void LoadPlan::read(const Checkpoint& checkpoint, const LoadOptions& options) {
  require_kind(checkpoint, ModelKind::kLanguageModel);
  outline = Decoder::outline(checkpoint, *backend, options.quantize);
  const ModelInfo& info = outline->info;
  const int context = options.context.value_or(info.context);
  if (context < 2 || context > info.context) {
    fail("context must be from 2 to this model's {} tokens, not {}", info.context, context);
  }
  wanted_context = context;
  limits = limits_for(info, budget, options);
  if (on_gpu()) limits.rows = kGpuStepRows;
  if (leaves_gpu_for(memory_for(std::min(context, kAssuredContext)).budgeted(), options))
    return read(checkpoint, options);

  settle_tokenizer(checkpoint, info.vocabulary_size);
  if (chat_template.empty()) {
    chat_template = read_chat_template(checkpoint);
    tool_template = read_tool_template(checkpoint);
  }
  end_tokens = read_end_tokens(checkpoint, *tokenizer);
  defaults = with_defaults(options.defaults, read_sampling_defaults(checkpoint));
  complete({});
  find_sight(checkpoint, options.quantize);
}

// Vision takes its memory from what the assured context leaves of the budget.
void LoadPlan::find_sight(const Checkpoint& checkpoint, Quantize quantize) {
  const std::uint64_t assured = memory_for(std::min(wanted_context, kAssuredContext)).budgeted();
  sight =
      Sight(checkpoint, outline.value(), *tokenizer, *backend, quantize, budget - std::min(budget, assured));
  limits.rows = std::max(limits.rows, sight.step_rows());
  limits.memory -= sight.bytes();
  limits.kept_memory = std::min(limits.kept_memory, limits.memory);
}

MemoryNeed LoadPlan::memory_for(int tokens) const {
  const ModelInfo& info = outline.value().info;
  const CacheShape& cache = outline.value().cache_shape;
  return {.context = tokens,
          .weights = info.weight_bytes,
          .kv = cache.bytes_for(tokens, limits.rows) - cache.state_bytes,
          .state = cache.state_bytes,
          .working = working_bytes(info, limits)};
}

void LoadPlan::require_room(int tokens) const {
  const MemoryNeed need = memory_for(tokens);
  if (need.budgeted() <= budget) return;
  fail(
      "the model needs {} ({} of weights and {} for {} tokens), but the memory budget{} is {}; "
      "try {}, {}or a larger memory option",
      format_bytes(need.budgeted()), format_bytes(need.weights), format_bytes(need.kv + need.state), tokens,
      on_gpu() ? " on " + device : "", format_bytes(budget),
      has_float_weights(outline.value().info) ? "the quantize option" : "a smaller quantization of it",
      memory_for(2).budgeted() <= budget ? "a smaller context, " : "");
}

GenerationOptions LoadPlan::complete(const GenerationOptions& given) const {
  GenerationOptions options = with_defaults(given, defaults);
  options.check();
  if (options.logit_bias) {
    for (const auto& entry : *options.logit_bias) {
      about("a token id in logit_bias", [&] { check_token(entry.first); });
    }
  }
  return options;
}

void LoadPlan::check_token(Token token) const { require_token(token, outline.value().info); }

}  // namespace rushlight
