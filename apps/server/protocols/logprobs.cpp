#include "protocols/logprobs.h"

#include <fmt/core.h>

#include <algorithm>

namespace rushlight::server {
namespace {

// JSON has no infinity, and this is what OpenAI sends for it.
float finite(float logprob) { return std::max(-9999.0F, logprob); }

// A model's table may be padded past its tokenizer's end.
std::string_view bytes_of(const Tokenizer& tokenizer, Token token) {
  return static_cast<size_t>(token) < tokenizer.size() ? tokenizer.piece(token) : std::string_view();
}

// Part of a character is spelt out, so that different tokens keep different names.
std::string name_of(std::string_view bytes) {
  if (valid_utf8(bytes) == bytes) return std::string(bytes);
  std::string name = "bytes:";
  for (const unsigned char byte : bytes) name += fmt::format("\\x{:02x}", byte);
  return name;
}

json::object entry_of(const Tokenizer& tokenizer, const TokenLogprob& token) {
  const std::string_view bytes = bytes_of(tokenizer, token.token_id);
  json::array numbers;
  for (const unsigned char byte : bytes) numbers.push_back(byte);
  return {{"token", name_of(bytes)}, {"logprob", finite(token.logprob)}, {"bytes", std::move(numbers)}};
}

}  // namespace

json::array list_logprobs(const Tokenizer& tokenizer, const std::vector<TokenLogprob>& logprobs) {
  json::array list;
  for (const TokenLogprob& token : logprobs) {
    json::object entry = entry_of(tokenizer, token);
    json::array& top = entry["top_logprobs"].emplace_array();
    for (const TokenLogprob& other : token.top) top.push_back(entry_of(tokenizer, other));
    list.push_back(std::move(entry));
  }
  return list;
}

json::object tabulate_logprobs(const Tokenizer& tokenizer, const std::vector<TokenLogprob>& logprobs,
                               size_t& offset) {
  json::array names;
  json::array values;
  json::array tops;
  json::array offsets;
  for (const TokenLogprob& token : logprobs) {
    const std::string_view bytes = bytes_of(tokenizer, token.token_id);
    names.emplace_back(name_of(bytes));
    values.emplace_back(finite(token.logprob));
    offsets.emplace_back(std::exchange(offset, offset + count_characters(bytes)));
    json::object& top = tops.emplace_back(json::object()).get_object();
    for (const TokenLogprob& other : token.top) {
      top.emplace(name_of(bytes_of(tokenizer, other.token_id)), finite(other.logprob));
    }
    top.emplace(name_of(bytes), finite(token.logprob));
  }
  return {{"tokens", names}, {"token_logprobs", values}, {"top_logprobs", tops}, {"text_offset", offsets}};
}

size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace rushlight::server
