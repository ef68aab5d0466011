#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rushlight {

// Passes a stream of text on, up to the first stop string. Text that could be the start of one is held
// back until that is known. The result is the same wherever the pieces break.
class StopStrings {
 public:
  explicit StopStrings(const std::vector<std::string>& stops);

  std::string push(std::string_view piece);
  bool stopped() const { return !found_.empty(); }
  const std::string& found() const { return found_; }
  // What was held back, when the text ends for another reason. Another text may follow.
  std::string finish();

 private:
  // Knuth, Morris and Pratt's matcher.
  struct Matcher {
    std::string stop;
    std::vector<size_t> fallback;  // For each length matched, the next longest that also is.
    size_t matched = 0;

    size_t advanced(size_t length, char next) const;
  };

  std::vector<Matcher> matchers_;
  std::string held_;
  std::string found_;
};

}  // namespace rushlight
