#include "tasks/abilities.h"

#include <algorithm>

#include "base/error.h"
#include "hub/gguf_choice.h"
#include "tasks/conventions.h"
#include "text/template/template.h"

namespace rushlight {
namespace {

constexpr std::string_view kQuestion = "Which way is north?";
constexpr std::string_view kToolName = "read_compass";

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// Tries a template on a conversation of one message.
class TemplateProbe {
 public:
  TemplateProbe(const Checkpoint& checkpoint, const std::string& given) {
    try {
      template_.emplace(given.empty() ? read_chat_template(checkpoint) : given);
    } catch (const Error&) {
      template_.reset();  // Such a model only completes text.
    }
  }

  bool chats() const { return has(render({}), kQuestion); }

  bool shows_tools() const {
    const json::value tools = parse_json(
        fmt::format(
            R"([{{"type": "function", "function": {{"name": "{}", "description": "Reads it.", "parameters":
            {{"type": "object", "properties": {{"unit": {{"type": "string", "description": "Of angle."}}}},
              "required": ["unit"]}}}}}}])",
            kToolName),
        "the tool");
    return has(render({{"tools", tools}}), kToolName);
  }

  // It has a switch for thinking, or opens the reply with a thought.
  bool reasons() const {
    const auto prompt = [&](bool on) {
      return render({{"enable_thinking", on}, {"thinking", on}, {"reasoning_effort", on ? "high" : "low"}});
    };
    const std::string thinking = prompt(true);
    return thinking != prompt(false) || (has(thinking, "<think>") && !has(thinking, "</think>"));
  }

 private:
  // Empty if the template refuses.
  std::string render(json::object variables) const {
    if (!template_) return {};
    variables["messages"].emplace_array().push_back(json::object{{"role", "user"}, {"content", kQuestion}});
    variables["add_generation_prompt"] = true;
    variables.emplace("tools", nullptr);
    try {
      return template_->render(variables, {{"bos_token", ""}, {"eos_token", ""}}).bytes();
    } catch (const Error&) {
      return {};
    }
  }

  std::optional<Template> template_;
};

}  // namespace

std::vector<std::string> find_abilities(const Checkpoint& checkpoint, const std::string& chat_template,
                                        const std::vector<std::string>& neighbours, bool is_decoder) {
  const json::object& settings = checkpoint.settings;
  const bool gguf = checkpoint.format == Format::kGguf;
  const TemplateProbe probe(checkpoint, chat_template);
  const bool chats = probe.chats();
  const json::value* classes = find(settings, "architectures");
  const std::pair<const char*, bool> found[] = {
      {"completion", is_decoder || chats || (classes && has(to_json_text(*classes), "ForCausalLM"))},
      {"chat", chats},
      {"tools", chats && probe.shows_tools()},
      {"reasoning", chats && probe.reasons()},
      {"vision", gguf ? std::ranges::any_of(neighbours, hub::is_projector)
                      : find(settings, "vision_config") != nullptr}};
  std::vector<std::string> abilities;
  for (const auto& [name, present] : found) {
    if (present) abilities.emplace_back(name);
  }
  return abilities;
}

}  // namespace rushlight
