#include "tasks/chat/plain_schema.h"

#include <algorithm>
#include <vector>

namespace rushlight::chat {
namespace {

// References multiply, so past these they are left as they are.
constexpr size_t kMaxCopiedBytes = 32 << 10;
constexpr size_t kMaxReferences = 8;  // One inside another.

// The other branch of an anyOf that allows null.
const json::value* beside_null(const json::object& schema) {
  const json::value* choice = find(schema, "anyOf");
  if (!choice || !choice->is_array() || choice->get_array().size() != 2) return nullptr;
  const json::array& branches = choice->get_array();
  const json::value null_schema = json::object{{"type", "null"}};
  return branches[1] == null_schema ? &branches[0] : branches[0] == null_schema ? &branches[1] : nullptr;
}

class Simplifier {
 public:
  explicit Simplifier(const json::value& root) : root_(root) {}

  json::value simplify(const json::value& schema) {
    if (!schema.is_object()) return schema;
    json::object result = schema.get_object();
    if (json::value* items = result.if_contains("items")) *items = simplify(*items);
    if (json::value* properties = result.if_contains("properties"); properties && properties->is_object()) {
      for (auto& property : properties->get_object()) property.value() = simplify(property.value());
    }
    if (const json::value* branch = beside_null(schema.get_object())) {
      replace(result, "anyOf", *branch);
      result["nullable"] = true;
    }
    if (const json::value* target = target_of(schema.get_object())) {
      open_.push_back(target);
      replace(result, "$ref", *target);
      open_.pop_back();
    }
    // gpt-oss's template joins the default of these to a string, and fails on any other value.
    const json::value* fallback = result.if_contains("default");
    if (fallback && !fallback->is_string() && (result.contains("enum") || result.contains("oneOf"))) {
      result.erase("default");
    }
    return result;
  }

 private:
  // What the schema says itself, such as a description, stays.
  void replace(json::object& schema, std::string_view keyword, const json::value& part) {
    const json::value plain = simplify(part);
    if (!plain.is_object()) return;
    schema.erase(keyword);
    for (const auto& [key, value] : plain.get_object()) schema.emplace(key, value);
  }

  const json::value* target_of(const json::object& schema) {
    const json::value* reference = find(schema, "$ref");
    if (!reference || !reference->is_string() || !reference->get_string().starts_with("#/")) return nullptr;
    if (copied_bytes_ > kMaxCopiedBytes || open_.size() == kMaxReferences) return nullptr;
    json::error_code error;
    const json::value* target = root_.find_pointer(reference->get_string().subview(1), error);
    if (!target || std::ranges::count(open_, target) > 0) return nullptr;
    copied_bytes_ += to_json_text(*target).size();
    return target;
  }

  const json::value& root_;
  std::vector<const json::value*> open_;  // The targets that are being written out.
  size_t copied_bytes_ = 0;
};

}  // namespace

json::value plain_schema(const json::value& parameters) {
  return Simplifier(parameters).simplify(parameters);
}

}  // namespace rushlight::chat
