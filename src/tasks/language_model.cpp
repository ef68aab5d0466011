#include "rushlight/language_model.h"

#include "base/on_exit.h"
#include "engine/engine.h"
#include "hub/resolve.h"
#include "tasks/chat/prompter.h"
#include "tasks/generation.h"
#include "tasks/load_plan.h"

namespace rushlight {
namespace {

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

struct LanguageModel::Loaded : LoadPlan {
  Loaded(LoadPlan plan, const Checkpoint& checkpoint, const LoadOptions& options)
      : LoadPlan(std::move(plan)),
        decoder(checkpoint, *backend, options.quantize),
        prompter(chat_template, tool_template, *tokenizer, sight),
        engine(decoder, *backend, limits, sight.encoder(*backend, threads, limits.prefix_cache)),
        context(engine.longest_sequence(wanted_context)) {}

  // `reserved` tokens must fit after the prompt.
  void check_prompt(std::span<const Token> tokens, int reserved) const {
    if (tokens.empty()) fail("the prompt is empty");
    if (std::ssize(tokens) > context - reserved) {
      throw ContextError(fmt::format("the prompt has {} tokens, but the context holds {}{}{}", tokens.size(),
                                     context, reserved > 0 ? ", reply included" : "",
                                     context < wanted_context ? " (limited by the memory option)" : ""));
    }
    for (const Token token : tokens) check_token(token);
  }

  Generation::Request encode(const std::vector<Message>& messages, const GenerationOptions& options) const {
    chat::Prompter::Result prompt = prompter.prompt(messages, options, context);
    const int fork_point = prompter.end_of_messages(prompt);
    return {std::move(prompt.tokens),
            fork_point,
            true,
            prompt.dropped_messages,
            prompter.format(prompt.text, options),
            std::move(prompt.images)};
  }

  Generation::Request encode(const Prompt& prompt, const GenerationOptions& options) const {
    const auto* text = std::get_if<std::string>(&prompt);
    std::vector<Token> tokens = text ? tokenizer->encode(*text, true) : std::get<std::vector<Token>>(prompt);
    const int fork_point = static_cast<int>(tokens.size()) - 1;
    const bool has_tools = chat::ToolOffer(options).given;
    if (!options.as_chat.value_or(has_tools || options.thinking_budget)) {
      if (has_tools) fail("a completion with tools cannot have as_chat off");
      return {std::move(tokens), fork_point};
    }
    constexpr size_t kEndTokens = 32;
    const std::string end =
        text ? *text : tokenizer->decode(std::span(tokens).last(std::min(tokens.size(), kEndTokens)), false);
    return {std::move(tokens), fork_point, true, 0, prompter.format(MarkedText::trusted(end), options)};
  }

  std::shared_ptr<Generation> prepare(const Request& given) const {
    const GenerationOptions options = complete(given.options);
    Generation::Request request =
        std::visit([&](const auto& input) { return encode(input, options); }, given.input);
    check_prompt(request.prompt, 1);
    return std::make_shared<Generation>(std::move(request), options, context, tokenizer, end_tokens);
  }

  std::vector<float> logits(std::span<const Token> tokens, PromptImages images, const Poll& poll) {
    check_prompt(tokens, 0);
    const auto job = std::make_shared<LogitsJob>(tokens, decoder.info().vocabulary_size);
    job->images = std::move(images);
    const OnExit cancel([&] { job->cancelled = true; });
    engine.submit(job);
    job->join(poll);
    return std::move(job->rows);
  }

  Decoder decoder;
  chat::Prompter prompter;
  Engine engine;  // After all that its thread uses.
  int context;
};

LanguageModel LanguageModel::load(const std::string& reference, const LoadOptions& options) {
  LoadPlan plan(options);
  const Checkpoint checkpoint =
      open_checkpoint(resolve(reference, Need::kModel, {options.revision, options.progress}));
  plan.read(checkpoint, options);
  plan.require_room(std::min(plan.wanted_context, kAssuredContext));
  return LanguageModel(std::make_shared<Loaded>(std::move(plan), checkpoint, options));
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

int LanguageModel::count_tokens(const std::vector<Message>& messages,
                                const GenerationOptions& options) const {
  return static_cast<int>(loaded_->encode(messages, loaded_->complete(options)).prompt.size());
}

std::vector<float> LanguageModel::logits(std::span<const Token> tokens, const Poll& poll) const {
  return loaded_->logits(tokens, {}, poll);
}

std::vector<float> LanguageModel::chat_logits(const std::vector<Message>& messages,
                                              const GenerationOptions& options, const Poll& poll) const {
  Generation::Request request = loaded_->encode(messages, loaded_->complete(options));
  return loaded_->logits(request.prompt, std::move(request.images), poll);
}

Tokenizer LanguageModel::tokenizer() const { return Tokenizer(loaded_->tokenizer); }
const ModelInfo& LanguageModel::info() const { return loaded_->decoder.info(); }
int LanguageModel::context() const { return loaded_->context; }
int LanguageModel::threads() const { return loaded_->threads; }
std::string_view LanguageModel::backend() const { return loaded_->backend->name(); }
const std::string& LanguageModel::device() const { return loaded_->device; }
const std::string& LanguageModel::device_reason() const { return loaded_->device_reason; }
Activity LanguageModel::activity() const { return loaded_->engine.activity(); }

}  // namespace rushlight
