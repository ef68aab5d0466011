#pragma once

#include <optional>

#include "formats/checkpoint.h"
#include "text/template/template.h"

namespace rushlight {

// How a language model is asked whether a document answers a query.
class Question {
 public:
  // What comes before and after the document. Markers in the caller's text are only ever text.
  struct Frame {
    MarkedText head;
    MarkedText tail;
  };

  // With `variables`, the model's own chat template asks, if it has a place for a document.
  Question(const Checkpoint& checkpoint, const std::optional<json::object>& variables);

  Frame frame(const std::string& query, const std::optional<std::string>& instruction) const;

 private:
  std::optional<Frame> try_frame(const std::string& query,
                                 const std::optional<std::string>& instruction) const;

  Template template_;
  json::object variables_;
};

}  // namespace rushlight
