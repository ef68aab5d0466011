#pragma once

#include "call.h"

namespace rushlight::server {

// A request's generation options, gathered from the names that the protocols have for them.
class Options {
 public:
  // Takes those that the body gives by our own names. The call must have its model.
  explicit Options(const Call& call);

  // Does nothing for nullptr. Two fields that give one option must agree.
  void set(std::string_view option, const json::value* value, std::string_view field);
  // Sets it from another field of the body.
  void alias(std::string_view field, std::string_view option);
  // Unless the request has set it.
  void assume(std::string_view option, const json::value& value);

  // From an object whose "type" is text, json_object or json_schema.
  void set_format(const json::object& format, std::string_view field);
  // For the chat template, which may ignore it.
  void set_effort(const json::value* effort);
  // As that, and "none" turns reasoning off, and the others on.
  void set_reasoning_effort(const json::value* effort);

  GenerationOptions done() const;

 private:
  const Call& call_;
  json::object given_;
};

}  // namespace rushlight::server
