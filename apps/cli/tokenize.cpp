#include <fmt/format.h>

#include "commands.h"
#include "console.h"
#include "input.h"
#include "rushlight/tokenizer.h"

namespace rushlight::cli {

void run_tokenize(const Arguments& arguments) {
  const Tokenizer tokenizer =
      Tokenizer::load(arguments.model, {arguments.load.revision, arguments.load.progress});
  const std::string text = arguments.exact ? read_bytes(arguments.file) : read_text(arguments.file);
  const std::vector<Token> ids = tokenizer.encode(text, arguments.add_special_tokens);
  print_result(arguments.json ? fmt::format("{{\"token_ids\":[{}]}}\n", fmt::join(ids, ","))
                              : fmt::format("{}\n", fmt::join(ids, " ")));
}

}  // namespace rushlight::cli
