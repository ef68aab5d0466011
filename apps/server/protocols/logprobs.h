#pragma once

#include "fields.h"
#include "rushlight/reply.h"
#include "rushlight/tokenizer.h"

namespace rushlight::server {

// As chat completions and Responses list them.
json::array list_logprobs(const Tokenizer& tokenizer, const std::vector<TokenLogprob>& logprobs);

// As completions do. `offset` is where the first token starts, in characters, and moves past the last.
json::object tabulate_logprobs(const Tokenizer& tokenizer, const std::vector<TokenLogprob>& logprobs,
                               size_t& offset);

size_t count_characters(std::string_view text);

}  // namespace rushlight::server
