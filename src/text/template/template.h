#pragma once

#include <memory>
#include <string_view>

#include "base/json.h"
#include "text/marked_text.h"

namespace rushlight {

namespace jinja {
struct Program;
}

// A parsed chat template; docs/templates.md describes the dialect. Any number of threads may share one.
class Template {
 public:
  explicit Template(std::string_view source);

  // Strings in `from_caller` (messages, tools, keyword arguments) are marked, except the well-known
  // values of "role"; those in `trusted` (bos_token, eos_token) are not. On a clash `from_caller` wins.
  MarkedText render(const json::object& from_caller, const json::object& trusted = {}) const;

 private:
  std::shared_ptr<const jinja::Program> program_;
};

}  // namespace rushlight
