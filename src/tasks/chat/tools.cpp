#include "tasks/chat/tools.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/hash.h"
#include "tasks/chat/pattern.h"

namespace rushlight::chat {
namespace {

constexpr size_t kMaxTools = 1024;
constexpr size_t kMaxNameBytes = 128;

json::object function_of(const json::value& entry) {
  const json::object& tool = as_object(entry, "it");
  if (const auto type = get_or<std::string>(tool, "type", "function"); type != "function") {
    fail(R"(its type must be "function", not "{}")", type);
  }
  const json::value* nested = find(tool, "function");
  json::object function;
  for (const auto& [key, value] : nested ? as_object(*nested, "function") : tool) {
    if (!value.is_null() && key != "type") function[key] = value;
  }
  const auto name = get<std::string>(function, "name");
  if (name.empty() || name.size() > kMaxNameBytes || !std::ranges::all_of(name, is_name_byte)) {
    fail(R"(a name has 1 to {} bytes, with no space, quote, backslash or bracket; "{}" does not)",
         kMaxNameBytes, name);
  }
  if (name == "auto" || name == "none" || name == "required") {
    fail(R"(a tool cannot be named "{}", which is a value of tool_choice)", name);
  }
  get_optional<std::string>(function, "description");
  if (const json::value* parameters = find(function, "parameters")) as_object(*parameters, "parameters");
  // As with any schema, a misspelt key would leave the arguments free. Here it would leave none.
  for (const char* key : {"input_schema", "inputSchema"}) {
    if (function.contains(key)) fail(R"(its schema belongs in "parameters", not "{}")", key);
  }
  return function;
}

// Whether it lists its properties, and says nothing that could bring in others.
bool lists_all_properties(const json::object& schema) {
  const json::value* listed = find(schema, "properties");
  if (!listed || !listed->is_object()) return false;
  if (const json::value* required = find(schema, "required"); required && required->is_array()) {
    for (const json::value& name : required->get_array()) {
      if (!name.is_string() || !listed->get_object().contains(name.get_string())) return false;
    }
  }
  constexpr std::string_view kHarmless[] = {"type",        "properties", "required",    "title",
                                            "description", "$defs",      "definitions", "$schema"};
  return std::ranges::all_of(schema, [&](const auto& entry) {
    return std::ranges::count(kHarmless, std::string_view(entry.key())) > 0;
  });
}

}  // namespace

ToolOffer::ToolOffer(const GenerationOptions& options)
    : parallel(options.parallel_tool_calls.value_or(true)) {
  const json::value list = options.tools ? parse_json(options.tools->text, "tools") : json::array();
  const json::array& entries = as_array(list, "tools");
  if (entries.size() > kMaxTools) fail("there are {} tools; the limit is {}", entries.size(), kMaxTools);
  std::set<std::string> names;
  for (const json::value& entry : entries) {
    functions.push_back(about(fmt::format("tool {}", names.size()), [&] { return function_of(entry); }));
    const auto name = get<std::string>(functions.back(), "name");
    if (!names.insert(name).second) fail(R"(two tools are named "{}")", name);
  }
  given = !functions.empty();

  const std::string choice = options.tool_choice.value_or("auto");
  if (choice == "none") functions.clear();
  must_call = choice != "auto" && choice != "none";
  if (!must_call || !given || choice == "required") return;
  if (!names.contains(choice)) {
    fail(R"(tool_choice must be auto, none, required or the name of one of the tools, not "{}")", choice);
  }
  only = choice;
  parallel = false;
}

// A function takes the parameters that it lists, so those that a model invents are kept out.
json::value arguments_schema(const json::object& function) {
  const json::value* parameters = find(function, "parameters");
  json::object schema = parameters ? parameters->get_object() : json::object();
  if (schema.empty()) schema["properties"].emplace_object();
  if (lists_all_properties(schema)) schema["additionalProperties"] = false;
  return schema;
}

std::string make_id(std::uint64_t key, size_t length) {
  constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string id(length, ' ');
  for (char& digit : id) digit = kDigits[(key = mix_bits(key)) % kDigits.size()];
  return id;
}

}  // namespace rushlight::chat
