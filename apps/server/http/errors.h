#pragma once

#include <boost/json/value.hpp>
#include <string>

#include "rushlight/error.h"

namespace rushlight::server {

namespace json = boost::json;

// A refusal or a failure, as the client is told of it. A plain `Error` stands for a 400.
struct HttpError : Error {
  HttpError(int status, const std::string& message, std::string code = {}, std::string param = {})
      : Error(message), status(status), code(std::move(code)), param(std::move(param)) {}

  // The exception being handled.
  static HttpError current();

  json::object openai_shape() const;
  json::object anthropic_shape() const;

  int status;
  std::string code;
  std::string param;  // The field at fault.
};

// A 400 whose message is the field's name followed by `problem`.
[[noreturn]] void refuse_field(std::string_view field, std::string_view problem);

// Thrown when there is nobody left to answer.
struct ClientGone {};

// With U+FFFD for bytes that make no character.
std::string valid_utf8(std::string_view bytes);

}  // namespace rushlight::server
