#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rushlight/types.h"

namespace rushlight::cli {

// Where a text came from.
struct Origin {
  size_t line = 0;   // From 1.
  size_t index = 0;  // Among the texts, from 0.
  std::string id;    // Its record's, as JSON, if that has one.

  // The members that tie a JSON result to its input: "line":3,"id":"a".
  std::string members() const;
};

// A text a line, or one field of a JSON object a line, from a file of any size or a pipe. Blank lines are
// skipped.
class TextStream {
 public:
  // Puts out the results for some texts, and returns the indexes of those that were cut. If it fails, it
  // has put out none.
  using Handler = std::function<std::vector<size_t>(const std::vector<std::string>& texts,
                                                    std::span<const Origin>, const Poll&)>;

  // `path` may be "-", for standard input.
  TextStream(const std::string& path, std::optional<std::string> field);
  ~TextStream();

  // Hands over every text, a few at a time and as soon as it has come, and shows the progress. `handle` is
  // first called with none, so that a wrong option is not blamed on a line. `max_length` is for a warning.
  // Large results call for a smaller `most_texts`, which bounds how many it gets at once.
  void run(int max_length, const Handler& handle, size_t most_texts = 512);

 private:
  class Lines;

  std::unique_ptr<Lines> lines_;
  std::optional<std::string> field_;
};

// As a JSON string.
std::string in_quotes(std::string_view text);
// As a cell of a tab-separated table: tabs and line ends become spaces.
std::string in_cell(std::string text);

}  // namespace rushlight::cli
