#include "call.h"

#include <boost/json/serialize.hpp>

namespace rushlight::server {

const Model& Call::acquire(std::optional<ModelKind> kind) {
  const auto name = get_or<std::string>(body, "model", "");
  return lease
      .emplace(service.catalog.acquire(name.empty() ? std::nullopt : std::optional(name), kind, poll()))
      .model();
}

void Call::count(const Usage& usage) {
  service.metrics.count_tokens(served().name, usage);
  tokens_in += usage.prompt_tokens;
  tokens_out += usage.completion_tokens;
}

void Call::respond(const json::object& answer, int status) {
  places.hold(0);  // A client that has its answer finds its place free.
  exchange.respond(status, "application/json", json::serialize(answer));
}

std::vector<Prompt> texts_or_tokens(const json::object& body, std::string_view key) {
  const json::value& given = require(body, key);
  if (given.is_string()) return {get<std::string>(body, key)};
  const json::value& first = given.as_array().at(0);
  if (first.is_number()) return {get<std::vector<Token>>(body, key)};
  std::vector<Prompt> inputs;
  for (const json::value& input : given.get_array()) {
    if (input.kind() != first.kind())
      refuse_field(key, "must list only texts, only token ids or only lists of those");
    Prompt& prompt = inputs.emplace_back(input.is_string() ? Prompt() : Prompt(std::vector<Token>()));
    std::visit([&](auto& result) { convert(input, key, result); }, prompt);
  }
  return inputs;
}

}  // namespace rushlight::server
