#include "rushlight/language_model.h"

#include <charconv>
#include <cstdlib>

#include "base/machine.h"
#include "base/on_exit.h"
#include "base/thread_pool.h"
#include "engine/engine.h"
#include "hub/resolve.h"
#include "tasks/chat_prompter.h"
#include "tasks/conventions.h"
#include "tasks/generation.h"
#include "tasks/options.h"

namespace rushlight {
namespace {

constexpr double kDefaultMemoryShare = 0.8;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

int choose_threads(const LoadOptions& options) {
  int threads = options.threads.value_or(std::min(usable_cores(), kMaxThreads));
  if (const std::string_view text = environment("RUSHLIGHT_THREADS"); !options.threads && !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), threads);
    if (error != std::errc() || end != text.end())
      fail("RUSHLIGHT_THREADS must be a number, not \"{}\"", text);
  }
  if (threads < 1 || threads > kMaxThreads)
    fail("threads must be from 1 to {}, not {}", kMaxThreads, threads);
  return threads;
}

std::shared_ptr<const TokenPipeline> load_tokenizer(const Checkpoint& checkpoint,
                                                    const LoadOptions& options) {
  if (!options.tokenizer.empty())
    return TokenPipeline::load(resolve(options.tokenizer, Need::kTokenizer, {.progress = options.progress}));
  if (checkpoint.format == Format::kSafetensors) return TokenPipeline::load(checkpoint.path);
  return about(checkpoint.path.string(), [&] { return TokenPipeline::from_gguf(checkpoint.settings); });
}

Scheduler::Limits limits_for(const ModelInfo& info, std::uint64_t budget, const LoadOptions& options) {
  Scheduler::Limits limits{.prefix_cache = options.prefix_cache, .draft = options.draft};
  limits.memory = budget - std::min(budget, info.weight_bytes);
  // A budget that the caller did not choose is mostly left to the rest of the machine.
  limits.kept_memory = options.memory ? limits.memory : limits.memory / 4;
  // Each expert sees only some of a step's rows, and needs enough of them to pay for reading it.
  if (info.bytes_per_token < info.weight_bytes) limits.rows *= 2;
  return limits;
}

class LogitsJob final : public WatchedJob {
 public:
  LogitsJob(std::span<const Token> tokens, int vocabulary_size) {
    prompt.assign(tokens.begin(), tokens.end());
    wants_every_position = true;
    rows.reserve(tokens.size() * vocabulary_size);
  }

  std::optional<Token> choose(std::span<const float> logits) override {
    rows.insert(rows.end(), logits.begin(), logits.end());
    return std::nullopt;
  }

  std::vector<float> rows;
};

}  // namespace

struct LanguageModel::Loaded {
  Loaded(const Checkpoint& checkpoint, const LoadOptions& options, int thread_count)
      : threads(thread_count),
        budget(options.memory.value_or(
            static_cast<std::uint64_t>(kDefaultMemoryShare * static_cast<double>(available_memory())))),
        backend(make_backend(environment("RUSHLIGHT_ISA"), threads)),
        decoder(checkpoint, *backend, options.quantize),
        tokenizer(load_tokenizer(checkpoint, options)),
        prompter(options.chat_template.empty() ? read_chat_template(checkpoint) : options.chat_template,
                 *tokenizer),
        end_tokens(read_end_tokens(checkpoint, *tokenizer)),
        defaults(with_defaults(options.defaults, read_sampling_defaults(checkpoint))),
        engine(decoder, *backend, limits_for(decoder.info(), budget, options)),
        wanted_context(options.context.value_or(decoder.info().context)) {
    complete({});
    if (wanted_context < 2 || wanted_context > decoder.info().context) {
      fail("context must be from 2 to this model's {} tokens, not {}", decoder.info().context,
           wanted_context);
    }
    context = engine.longest_sequence(wanted_context);
    if (context < 2)
      fail("the weights take {} bytes, which leaves no room for a prompt in a memory of {}",
           decoder.info().weight_bytes, budget);
  }

  GenerationOptions complete(const GenerationOptions& given) const {
    GenerationOptions options = with_defaults(given, defaults);
    options.check();
    if (options.logit_bias) {
      for (const auto& entry : *options.logit_bias)
        about("a token id in logit_bias", [&] { check_token(entry.first); });
    }
    return options;
  }

  void check_token(Token token) const {
    const int size = decoder.info().vocabulary_size;
    if (token < 0 || token >= size) fail("token id {} is outside the model's vocabulary of {}", token, size);
  }

  // `reserved` tokens must fit after the prompt.
  void check_prompt(std::span<const Token> tokens, int reserved) const {
    if (tokens.empty()) fail("the prompt is empty");
    if (std::ssize(tokens) > context - reserved) {
      fail("the prompt has {} tokens, but the context holds {}{}{}", tokens.size(), context,
           reserved > 0 ? ", reply included" : "",
           context < wanted_context ? " (limited by the memory option)" : "");
    }
    for (const Token token : tokens) check_token(token);
  }

  Generation::Request encode(const std::vector<Message>& messages, const GenerationOptions& options) const {
    ChatPrompter::Result prompt = prompter.prompt(messages, options, context);
    const int fork_point = prompter.end_of_messages(prompt);
    return {std::move(prompt.tokens), fork_point, true, prompt.dropped_messages};
  }

  Generation::Request encode(const Prompt& prompt, const GenerationOptions&) const {
    const auto* text = std::get_if<std::string>(&prompt);
    std::vector<Token> tokens = text ? tokenizer->encode(*text, true) : std::get<std::vector<Token>>(prompt);
    const int fork_point = static_cast<int>(tokens.size()) - 1;
    return {std::move(tokens), fork_point};
  }

  std::shared_ptr<Generation> prepare(const Request& given) const {
    const GenerationOptions options = complete(given.options);
    Generation::Request request =
        std::visit([&](const auto& input) { return encode(input, options); }, given.input);
    check_prompt(request.prompt, 1);
    return std::make_shared<Generation>(std::move(request), options, context, *tokenizer, end_tokens);
  }

  int threads;
  std::uint64_t budget;
  std::unique_ptr<Backend> backend;
  Decoder decoder;
  std::shared_ptr<const TokenPipeline> tokenizer;
  ChatPrompter prompter;
  std::set<Token> end_tokens;
  GenerationOptions defaults;
  Engine engine;  // After all that its thread uses.
  int wanted_context;
  int context = 0;
};

LanguageModel LanguageModel::load(const std::string& reference, const LoadOptions& options) {
  options.check();
  const int threads = choose_threads(options);
  const Checkpoint checkpoint =
      open_checkpoint(resolve(reference, Need::kModel, {options.revision, options.progress}));
  return LanguageModel(std::make_shared<Loaded>(checkpoint, options, threads));
}

ReplyStream LanguageModel::start(const Request& request) const {
  const std::shared_ptr<Generation> generation = loaded_->prepare(request);
  loaded_->engine.submit(generation);
  return ReplyStream(generation, loaded_);
}

void LanguageModel::check(const Request& request) const { loaded_->prepare(request); }

ReplyStream LanguageModel::chat_stream(const std::vector<Message>& messages,
                                       const GenerationOptions& options) const {
  return start({messages, options});
}

ReplyStream LanguageModel::complete_stream(const Prompt& prompt, const GenerationOptions& options) const {
  return start({prompt, options});
}

Reply LanguageModel::chat(const std::vector<Message>& messages, const GenerationOptions& options) const {
  return chat_stream(messages, options).finish();
}

Reply LanguageModel::complete(const Prompt& prompt, const GenerationOptions& options) const {
  return complete_stream(prompt, options).finish();
}

std::string LanguageModel::render(const std::vector<Message>& messages,
                                  const GenerationOptions& options) const {
  return loaded_->prompter.prompt(messages, loaded_->complete(options), context()).text.bytes();
}

std::vector<float> LanguageModel::logits(std::span<const Token> tokens, const Poll& poll) const {
  loaded_->check_prompt(tokens, 0);
  const auto job = std::make_shared<LogitsJob>(tokens, vocabulary_size());
  const OnExit cancel([&] { job->cancelled = true; });
  loaded_->engine.submit(job);
  job->join(poll);
  return std::move(job->rows);
}

Tokenizer LanguageModel::tokenizer() const { return Tokenizer(loaded_->tokenizer); }
const ModelInfo& LanguageModel::info() const { return loaded_->decoder.info(); }
int LanguageModel::context() const { return loaded_->context; }
int LanguageModel::threads() const { return loaded_->threads; }
std::string_view LanguageModel::backend() const { return loaded_->backend->name(); }

}  // namespace rushlight
