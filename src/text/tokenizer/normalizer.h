#pragma once

#include <vector>

#include "base/json.h"
#include "text/tokenizer/text.h"

namespace rushlight::tokenization {

// The first stage: puts text in the form that the vocabulary was learned on.
class Normalizer {
 public:
  explicit Normalizer(const json::object& description);

  // The result is `text` itself, or lies in `storage`.
  TextView apply(TextView text, Text& storage) const;

 private:
  std::vector<Rewrite> rewrites_;
};

}  // namespace rushlight::tokenization
