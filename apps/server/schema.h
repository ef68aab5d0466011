#pragma once

#include "fields.h"

// The API as openapi.json describes it. That one document routes requests, checks their bodies and is served,
// so the three cannot disagree. It is written with these shorthands, which are spelled out before it is used:
//
//   x-in, x-out  the schemas of an operation's body and of its answer
//   x-with       schemas whose properties this one has too
//   x-ignored    fields that clients send and that cannot change the answer
//   x-only       fields that would change it, each with the one value that does not
namespace rushlight::server {

const json::object& api_document();
const json::object& schema_named(std::string_view name);

// Refuses, naming the field, a value that does not fit. It knows the keywords that our requests' schemas use.
void check_schema(const json::value& value, const json::object& schema, const std::string& path = {});

// Removes the fields that the named schema lists, and returns those that are not null.
json::object take_fields(json::object& object, std::string_view schema);

}  // namespace rushlight::server
