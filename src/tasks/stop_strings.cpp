#include "tasks/stop_strings.h"

#include <algorithm>
#include <utility>

namespace rushlight {

size_t StopStrings::Matcher::advanced(size_t length, char next) const {
  while (length > 0 && stop[length] != next) length = fallback[length];
  return stop[length] == next ? length + 1 : 0;
}

StopStrings::StopStrings(const std::vector<std::string>& stops) {
  for (const std::string& stop : stops) {
    Matcher& matcher = matchers_.emplace_back(Matcher{stop, {0, 0}});
    for (size_t at = 1; at < stop.size(); ++at) {
      matcher.fallback.push_back(matcher.advanced(matcher.fallback[at], stop[at]));
    }
  }
}

std::string StopStrings::push(std::string_view piece) {
  if (stopped()) return {};
  for (const char next : piece) {
    held_ += next;
    size_t found = 0;
    for (Matcher& matcher : matchers_) {
      matcher.matched = matcher.advanced(matcher.matched, next);
      if (matcher.matched == matcher.stop.size()) found = std::max(found, matcher.matched);
    }
    if (found > 0) {
      found_ = held_.substr(held_.size() - found);
      held_.resize(held_.size() - found);
      return finish();
    }
  }
  size_t doubtful = 0;
  for (const Matcher& matcher : matchers_) doubtful = std::max(doubtful, matcher.matched);
  std::string safe = held_.substr(0, held_.size() - doubtful);
  held_.erase(0, safe.size());
  return safe;
}

std::string StopStrings::finish() {
  for (Matcher& matcher : matchers_) matcher.matched = 0;
  return std::exchange(held_, {});
}

}  // namespace rushlight
