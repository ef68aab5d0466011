#pragma once

#include "rushlight/entity.h"

namespace rushlight {

class Recognizer::Rule {
 public:
  // In bytes, and not empty.
  struct Match {
    size_t begin = 0;
    size_t end = 0;
    size_t rank = 0;  // Which pattern or term it is of.
  };

  Rule(std::string label, EntitySource source) : label(std::move(label)), source(source) {}
  virtual ~Rule() = default;

  // `text` is well-formed UTF-8. The matches may be in any order.
  virtual std::vector<Match> match(std::string_view text) const = 0;

  const std::string label;
  const EntitySource source;
};

}  // namespace rushlight
