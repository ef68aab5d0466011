#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"
#include "text/tokenizer/text.h"

struct pcre2_real_code_8;

namespace rushlight::tokenization {

// What `tokenizers` itself takes words to be made of, as the members of a class.
constexpr std::string_view kWordCharacters = R"(\w\x{200C}\x{200D})";

// Something to look for in well-formed UTF-8: a fixed string or a regular expression.
class Pattern {
 public:
  static Pattern literal(std::string text);
  // `expression` is in the dialect of tokenizer.json, which is Oniguruma's.
  static Pattern regex(std::string_view expression);
  // From a step's "pattern" setting.
  static Pattern from_settings(const json::object& settings);

  // Calls `visit(begin, end)` for each match, from left to right.
  template <class Visit>
  void for_each_match(std::string_view text, Visit&& visit) const {
    size_t last_end = std::string_view::npos;
    Match match;
    for (size_t from = 0; search(text, from, match);) {
      if (match.end != last_end) {
        visit(match.begin, match.end);
        from = last_end = match.end;
      } else if (from < text.size()) {  // An empty match right after another does not count.
        from += character_at(text, from).size();
      } else {
        break;
      }
    }
  }

  Text replace(TextView text, std::string_view replacement) const;

 private:
  struct Match {
    size_t begin = 0;
    size_t end = 0;
  };

  bool search(std::string_view text, size_t from, Match& match) const;

  std::string source_;
  std::shared_ptr<pcre2_real_code_8> code_;  // Null for a fixed string.
};

}  // namespace rushlight::tokenization
