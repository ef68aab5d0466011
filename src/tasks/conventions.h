#pragma once

#include <set>
#include <string>

#include "formats/checkpoint.h"
#include "rushlight/options.h"
#include "text/tokenizer/pipeline.h"

// How a model's makers say that it should be prompted and sampled.
namespace rushlight {

// A JSON file in the model's folder. Empty if there is none, as for GGUF.
json::object read_beside(const Checkpoint& checkpoint, const std::filesystem::path& name);

// Empty if the model has none.
std::string read_chat_template(const Checkpoint& checkpoint);
// The one for requests with tools. Empty if the model has no other.
std::string read_tool_template(const Checkpoint& checkpoint);

// From the model's files if they name any sampling option, otherwise temperature 0.7 and top_p 0.9.
GenerationOptions read_sampling_defaults(const Checkpoint& checkpoint);

// Every token that ends a turn or a text.
std::set<Token> read_end_tokens(const Checkpoint& checkpoint, const TokenPipeline& tokenizer);

}  // namespace rushlight
