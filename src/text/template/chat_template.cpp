#include "rushlight/chat_template.h"

#include "text/template/template.h"

namespace rushlight {

ChatTemplate::ChatTemplate(std::string_view source) : template_(std::make_shared<Template>(source)) {}

std::string ChatTemplate::render(const Json& variables) const {
  return template_->render(parse_json_object(variables.text, "the chat template's input")).bytes();
}

}  // namespace rushlight
