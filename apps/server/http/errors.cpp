#include "http/errors.h"

#include <fmt/core.h>

#include <boost/nowide/utf/convert.hpp>

#include "rushlight/language_model.h"

namespace rushlight::server {
namespace {

const char* type_of(int status) {
  switch (status) {
    case 401:
      return "authentication_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 429:
      return "rate_limit_error";
    case 503:
      return "overloaded_error";
    default:
      return status < 500 ? "invalid_request_error" : "api_error";
  }
}

json::value or_null(const std::string& text) { return text.empty() ? json::value() : json::value(text); }

}  // namespace

HttpError HttpError::current() {
  try {
    throw;
  } catch (const HttpError& error) {
    return error;
  } catch (const ContextError& error) {
    return {400, error.what(), "context_length_exceeded"};
  } catch (const Error& error) {
    return {400, error.what()};
  } catch (const std::bad_alloc&) {
    return {503, "the server is out of memory"};
  } catch (const std::exception& error) {
    return {500, error.what()};
  }
}

json::object HttpError::openai_shape() const {
  const std::string message = valid_utf8(what());
  const json::object error = {
      {"message", message}, {"type", type_of(status)}, {"param", or_null(param)}, {"code", or_null(code)}};
  return {{"error", error}, {"detail", message}};  // Xinference's client reads the second.
}

json::object HttpError::anthropic_shape() const {
  // Anthropic has no code for this, so its clients look for these words.
  const std::string start = code == "context_length_exceeded" ? "prompt is too long: " : "";
  return {{"type", "error"},
          {"error", json::object{{"type", type_of(status)}, {"message", start + valid_utf8(what())}}}};
}

void refuse_field(std::string_view field, std::string_view problem) {
  throw HttpError(400, fmt::format("{} {}", field, problem), {}, std::string(field));
}

std::string valid_utf8(std::string_view bytes) {
  return boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size());
}

}  // namespace rushlight::server
