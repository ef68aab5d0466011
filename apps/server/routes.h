#pragma once

#include "call.h"

namespace rushlight::server {

struct Route {
  std::string method;
  std::string path;  // As openapi.json writes it.
  bool needs_key = true;
  const json::object* schema = nullptr;  // Of its body, if it takes one.
  std::function<void(Call&)> run;
};

// Among the operations of openapi.json and the playground's files. `id` gets what stands for {id}.
const Route& find_route(Exchange& exchange, std::string& id);

void answer_options(Exchange& exchange);

}  // namespace rushlight::server
