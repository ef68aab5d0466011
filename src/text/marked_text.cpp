#include "text/marked_text.h"

#include <algorithm>

namespace rushlight {

MarkedText MarkedText::trusted(std::string bytes) {
  MarkedText text;
  text.bytes_ = std::move(bytes);
  return text;
}

MarkedText MarkedText::from_caller(std::string bytes) {
  MarkedText text = trusted(std::move(bytes));
  if (!text.bytes_.empty()) text.caller_spans_.push_back({0, text.bytes_.size()});
  return text;
}

std::vector<MarkedText::Span>::const_iterator MarkedText::first_span_past(size_t offset) const {
  return std::ranges::upper_bound(caller_spans_, offset, {}, &Span::end);
}

bool MarkedText::touches_caller(size_t begin, size_t end) const {
  const auto span = first_span_past(begin);
  return span != caller_spans_.end() && span->begin < end;
}

MarkedText& MarkedText::operator+=(const MarkedText& other) {
  if (this == &other) return *this += MarkedText(other);
  const size_t shift = bytes_.size();
  for (const Span& span : other.caller_spans_) {
    if (!caller_spans_.empty() && caller_spans_.back().end == span.begin + shift) {
      caller_spans_.back().end = span.end + shift;
    } else {
      caller_spans_.push_back({span.begin + shift, span.end + shift});
    }
  }
  bytes_ += other.bytes_;
  return *this;
}

MarkedText MarkedText::slice(size_t begin, size_t end) const {
  MarkedText part = trusted(bytes_.substr(begin, end - begin));
  if (begin == end) return part;
  for (auto span = first_span_past(begin); span != caller_spans_.end() && span->begin < end; ++span) {
    part.caller_spans_.push_back({std::max(span->begin, begin) - begin, std::min(span->end, end) - begin});
  }
  return part;
}

}  // namespace rushlight
