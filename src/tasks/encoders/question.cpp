#include "tasks/encoders/question.h"

#include <algorithm>

#include "base/error.h"
#include "tasks/conventions.h"
#include "tasks/encoders/purpose.h"

namespace rushlight {
namespace {

// The prompt that Qwen3-Reranker was trained with, which at first only its model card gave.
constexpr std::string_view kQwen3Question = R"(<|im_start|>system
Judge whether the Document meets the requirements based on the Query and the Instruct provided. )"
                                            R"(Note that the answer can only be "yes" or "no".<|im_end|>
<|im_start|>user
<Instruct>: {{ messages[0].content if messages[0].role == "system" else
               "Given a web search query, retrieve relevant passages that answer the query" }}
<Query>: {{ messages[-2].content }}
<Document>: {{ messages[-1].content }}<|im_end|>
<|im_start|>assistant
{{ "<think>\n\n</think>\n\n" }})";

}  // namespace

Question::Question(const Checkpoint& checkpoint, const std::optional<json::object>& variables)
    : template_(variables ? read_chat_template(checkpoint) : ""),
      variables_(variables.value_or(json::object())) {
  if (try_frame("query", std::nullopt)) return;
  if (family_name(checkpoint) != "qwen3")
    fail("the reranker has no chat template with a place for a document");
  template_ = Template(kQwen3Question);
}

Question::Frame Question::frame(const std::string& query,
                                const std::optional<std::string>& instruction) const {
  std::optional<Frame> frame = try_frame(query, instruction);
  if (!frame) fail("the reranker's chat template left the document out");
  return *std::move(frame);
}

// The document's place is where two prompts differ, whatever the query holds.
std::optional<Question::Frame> Question::try_frame(const std::string& query,
                                                   const std::optional<std::string>& instruction) const {
  const auto render = [&](const char* document) {
    json::array messages;
    if (instruction) messages.push_back(json::object{{"role", "system"}, {"content", *instruction}});
    messages.push_back(json::object{{"role", "query"}, {"content", query}});
    messages.push_back(json::object{{"role", "document"}, {"content", document}});
    return template_.render(json::object{{"messages", std::move(messages)}}, variables_);
  };
  const MarkedText prompt = render("a");
  const std::string& bytes = prompt.bytes();
  std::string other = render("b").bytes();
  const size_t at = std::ranges::mismatch(bytes, other).in1 - bytes.begin();
  if (at == bytes.size() || other.size() != bytes.size()) return std::nullopt;
  other[at] = 'a';
  if (other != bytes) return std::nullopt;
  return Frame{prompt.slice(0, at), prompt.slice(at + 1, bytes.size())};
}

}  // namespace rushlight
