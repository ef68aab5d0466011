#include "routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "assets.h"
#include "schema.h"

namespace rushlight::server {
namespace {

constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

void report_metrics(Call& call) {
  const Service& service = call.service;
  call.exchange.respond(200, "text/plain; version=0.0.4; charset=utf-8",
                        service.metrics.report(service.queue, service.catalog.list()));
}

auto operation_named(std::string_view id) {
  static const std::map<std::string_view, void (*)(Call&)> kOperations = {
      {"chat", chat},
      {"complete", complete},
      {"create_response", create_response},
      {"create_message", create_message},
      {"count_tokens", count_tokens},
      {"embed", embed},
      {"rerank", rerank},
      {"rerank_v2", rerank},
      {"classify", classify},
      {"find_entities", find_entities},
      {"tokenize", tokenize},
      {"detokenize", detokenize},
      {"list_models", list_models},
      {"describe_model", describe_model},
      {"load_model", load_model},
      {"unload_model", unload_model},
      {"metrics", report_metrics},
      {"describe_access",
       [](Call& call) { call.respond(json::object{{"auth", call.service.access.needs_key()}}); }},
      {"health", [](Call& call) { call.respond(json::object{{"status", "ok"}}); }},
      {"openapi", [](Call& call) { call.respond(api_document()); }}};
  return kOperations.at(id);
}

Route route_of(std::string_view path, std::string method, const json::object& operation) {
  for (char& letter : method) letter = static_cast<char>(std::toupper(letter));
  Route route{std::move(method), std::string(path), !operation.contains("security")};
  if (const json::value* body = find(operation, "requestBody")) {
    route.schema = &body->at("content").at("application/json").at("schema").as_object();
  }
  route.run = operation_named(get<std::string>(operation, "operationId"));
  return route;
}

Route route_of_file(std::string_view name, std::string_view bytes) {
  static const std::map<std::string_view, std::string_view> kTypes = {
      {".html", "text/html; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"},
      {".png", "image/png"}};
  const auto known = kTypes.find(name.substr(name.rfind('.')));
  const std::string_view type = known == kTypes.end() ? "application/octet-stream" : known->second;
  return {"GET", fmt::format("/{}", name == "index.html" ? "" : name), false, nullptr, [=](Call& call) {
            call.exchange.add_header("Content-Security-Policy", kContentSecurityPolicy);
            call.exchange.respond(200, type, bytes);
          }};
}

const std::vector<Route>& routes() {
  static const std::vector<Route> kRoutes = [] {
    std::vector<Route> all;
    for (const auto& [path, methods] : object_at(api_document(), "paths")) {
      for (const auto& [method, operation] : methods.as_object()) {
        all.push_back(route_of(path, method, operation.as_object()));
      }
    }
    for (const auto& [name, bytes] : kAssets) {
      if (name != "openapi.json") all.push_back(route_of_file(name, bytes));
    }
    return all;
  }();
  return kRoutes;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const char* digits = text.data() + at + 1;
    unsigned char byte = 0;
    const bool escape = text[at] == '%' && at + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escape ? static_cast<char>(byte) : text[at];
    if (escape) at += 2;
  }
  return decoded;
}

// An {id} ends its path, and may hold slashes, as a model's name does.
bool matches(const Route& route, std::string_view path) {
  const size_t brace = route.path.find('{');
  if (brace == std::string::npos) return route.path == path;
  return path.size() > brace && path.starts_with(std::string_view(route.path).substr(0, brace));
}

// Fails if the path has none.
void list_methods(Exchange& exchange) {
  std::string methods;
  for (const Route& route : routes()) {
    if (matches(route, exchange.path())) methods.append(route.method).append(", ");
  }
  if (methods.empty()) {
    throw HttpError(404, fmt::format("there is no route {}; /openapi.json lists them", exchange.path()));
  }
  exchange.add_header("Allow", methods + "OPTIONS");
}

}  // namespace

const Route& find_route(Exchange& exchange, std::string& id) {
  for (const Route& route : routes()) {
    if (route.method != exchange.method() || !matches(route, exchange.path())) continue;
    if (route.path.ends_with('}')) id = percent_decoded(exchange.path().substr(route.path.find('{')));
    return route;
  }
  list_methods(exchange);
  throw HttpError(405, fmt::format("{} does not take {}", exchange.path(), exchange.method()));
}

void answer_options(Exchange& exchange) {
  list_methods(exchange);
  exchange.respond(204, {}, {});
}

}  // namespace rushlight::server
