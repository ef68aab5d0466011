#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "rushlight/types.h"

namespace rushlight {

class Template;

// A Jinja chat template, which renders as it does in Hugging Face `transformers`. Threads may share one.
class ChatTemplate {
 public:
  explicit ChatTemplate(std::string_view source);

  // `variables` is a JSON object, such as {"messages": [...], "add_generation_prompt": true}.
  std::string render(const Json& variables) const;

 private:
  std::shared_ptr<const Template> template_;
};

}  // namespace rushlight
