#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace rushlight {

// Text that remembers which of its bytes came from the caller. A template writes it and a tokenizer
// reads it; a control token never matches across a caller's byte, so a message cannot forge one.
class MarkedText {
 public:
  struct Span {
    size_t begin = 0;
    size_t end = 0;
    bool operator==(const Span&) const = default;
  };

  MarkedText() = default;
  static MarkedText trusted(std::string bytes);
  static MarkedText from_caller(std::string bytes);

  const std::string& bytes() const { return bytes_; }
  // In order, not empty, and not touching each other.
  const std::vector<Span>& caller_spans() const { return caller_spans_; }
  bool touches_caller(size_t begin, size_t end) const;

  MarkedText& operator+=(const MarkedText& other);
  MarkedText slice(size_t begin, size_t end) const;

 private:
  std::vector<Span>::const_iterator first_span_past(size_t offset) const;

  std::string bytes_;
  std::vector<Span> caller_spans_;
};

}  // namespace rushlight
