#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/json.h"

namespace rushlight::grammar {

// A JSON Schema as a whole: its draft, where its references lead, and the paths that errors name.
// It borrows the JSON.
class SchemaDocument {
 public:
  explicit SchemaDocument(const json::value& root);

  // What the $ref of `schema` refers to.
  const json::value& target(const json::object& schema) const;
  // Up to draft 7, nothing beside a $ref counts.
  bool ignores_siblings() const { return draft_ <= 7; }

  // Such as "#/properties/tags". Here and below, a part is the address of a json::value or a json::object.
  std::string path(const void* part) const;
  [[noreturn]] void refuse(const void* schema, std::string_view keyword, std::string_view why) const;
  // Runs `work`, and blames any error on the keyword.
  template <class Work>
  decltype(auto) about(const void* schema, std::string_view keyword, Work&& work) const {
    try {
      return std::forward<Work>(work)();
    } catch (const Error& error) {
      refuse(schema, keyword, error.what());
    }
  }

 private:
  void index(const json::value& schema, const std::string* base);

  const json::value& root_;
  int draft_ = 2020;
  std::map<std::string, const json::value*> identified_;     // By URI, with a fragment for an anchor.
  std::map<const json::object*, const std::string*> bases_;  // For each schema that has a $ref.
};

}  // namespace rushlight::grammar
