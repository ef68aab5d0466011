#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rushlight/hub.h"
#include "rushlight/types.h"

namespace rushlight {

// What is left unset comes from the defaults given at load, then from the model's own files.
struct GenerationOptions {
  std::optional<int> max_tokens;
  std::optional<float> temperature;
  std::optional<int> top_k;
  std::optional<float> top_p;
  std::optional<float> min_p;
  std::optional<float> repetition_penalty;
  std::optional<int> repetition_window;
  std::optional<float> presence_penalty;
  std::optional<float> frequency_penalty;
  std::optional<std::map<Token, float>> logit_bias;
  std::optional<std::int64_t> seed;
  std::optional<std::vector<std::string>> stop;
  std::optional<int> logprobs;
  std::optional<bool> ignore_eos;
  std::optional<bool> truncate;
  std::optional<Json> json_schema;
  std::optional<std::string> regex;
  std::optional<std::vector<std::string>> choices;
  std::optional<Json> tools;               // A list in OpenAI's shape.
  std::optional<std::string> tool_choice;  // "auto", "none", "required" or a tool's name.
  std::optional<bool> parallel_tool_calls;
  std::optional<bool> enable_thinking;
  std::optional<int> thinking_budget;
  std::optional<bool> inline_reasoning;
  std::optional<bool> as_chat;
  std::optional<Json> chat_template_kwargs;
  std::optional<std::string> cache_key;

  // From an object with the names above. Any other name is an error.
  static GenerationOptions from_json(const Json& object);
  // Fails, naming the option, if one is out of its range. Every call that takes options does this.
  void check() const;

  // Calls `visit(name, member, description)` for each option, so that every interface lists the same ones.
  template <class Visit>
  static void for_each(const Visit& visit) {
    using Self = GenerationOptions;
    visit("max_tokens", &Self::max_tokens, "The most tokens in a reply; by default, the rest of the context");
    visit("temperature", &Self::temperature, "0 takes the likeliest token; more is more random");
    visit("top_k", &Self::top_k, "Keep this many of the likeliest tokens; 0 keeps all");
    visit("top_p", &Self::top_p, "Keep the likeliest tokens that hold this much probability");
    visit("min_p", &Self::min_p, "Drop tokens less likely than this share of the likeliest");
    visit("repetition_penalty", &Self::repetition_penalty,
          "Above 1, discourages tokens of the prompt and reply");
    visit("repetition_window", &Self::repetition_window,
          "How many of the latest tokens that penalty sees; by default, all");
    visit("presence_penalty", &Self::presence_penalty,
          "Taken from the logit of each token in the reply so far");
    visit("frequency_penalty", &Self::frequency_penalty, "The same, for each time that it appears");
    visit("logit_bias", &Self::logit_bias, "Added to the logits of these token ids");
    visit("seed", &Self::seed, "The same seed and request give the same reply");
    visit("stop", &Self::stop, "End the reply before any of these strings");
    visit("logprobs", &Self::logprobs, "Report each token's log-probability, with this many alternatives");
    visit("ignore_eos", &Self::ignore_eos, "Go on past the end of the turn");
    visit("truncate", &Self::truncate, "Drop the oldest turns of a conversation that does not fit");
    visit("json_schema", &Self::json_schema, "The answer is JSON that follows this schema");
    visit("regex", &Self::regex, "The whole answer matches this regular expression");
    visit("choices", &Self::choices, "The answer is one of these strings");
    visit("tools", &Self::tools, "Functions that the model may call, as a JSON list in OpenAI's shape");
    visit("tool_choice", &Self::tool_choice, "auto, none, required, or the name of the tool to call");
    visit("parallel_tool_calls", &Self::parallel_tool_calls, "Allow several calls in one reply (on)");
    visit("enable_thinking", &Self::enable_thinking, "Passed to the chat template");
    visit("thinking_budget", &Self::thinking_budget, "Close the reasoning after this many tokens");
    visit("inline_reasoning", &Self::inline_reasoning, "Leave the reasoning in the text, with its markers");
    visit("as_chat", &Self::as_chat, "Find reasoning and tool calls in a completion, as in a chat reply");
    visit("chat_template_kwargs", &Self::chat_template_kwargs,
          "More variables for the chat template, as JSON");
    visit("cache_key", &Self::cache_key, "Only requests with the same key reuse each other's work");
  }
};

enum class Quantize { kNone, kQ8, kQ4 };

// From "q8" or "q4", in either case.
Quantize parse_quantize(const std::string& name);

// How keys and values are held. Eight bits halve their memory and cost some fidelity; only the CPU has them.
enum class KvType { kDefault, kQ8 };

// "q8", in either case.
KvType parse_kv_type(const std::string& name);

// From a number of bytes with an optional unit, such as "8GB" or "512 MiB".
std::uint64_t parse_bytes(const std::string& text);
// For people, such as "1.25 GB".
std::string format_bytes(std::uint64_t bytes);

struct LoadOptions {
  std::string device = "auto";          // "auto", "cpu", "cuda" or "cuda:N".
  std::optional<int> threads;           // Default: RUSHLIGHT_THREADS, or the cores that this process may use.
  std::optional<std::uint64_t> memory;  // Bytes for weights and KV. Default: 80% of what is available.
  // Of that, the most for prefixes that no reply is using. Default: all that the weights leave of a `memory`
  // that was given, and otherwise a quarter of it.
  std::optional<std::uint64_t> prefix_memory;
  std::optional<int> context;           // Default: the model's own. Memory is taken as it is used.
  Quantize quantize = Quantize::kNone;  // Applies to weights that are stored as floating point.
  KvType kv_type = KvType::kDefault;
  std::string tokenizer;      // A reference to use instead of the model's own.
  std::string chat_template;  // Jinja source to use instead of the model's own.
  std::string revision;
  bool prefix_cache = true;  // Neither this nor the next changes any reply.
  bool draft = true;
  GenerationOptions defaults;
  ProgressCallback progress;

  // From an object with the names above, or those of generation options in place of `defaults`.
  static LoadOptions from_json(const Json& object);
  // Sets those that such an object names, and keeps the rest.
  void update(const Json& object);
  // Fails, naming the option, if one would be wrong for any model. Loading does this first.
  void check() const;
};

}  // namespace rushlight
