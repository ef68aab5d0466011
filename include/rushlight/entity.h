#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rushlight {

enum class EntitySource { kModel, kPattern, kGazetteer };

// "model", "pattern" or "gazetteer".
std::string_view to_string(EntitySource source);

struct Entity {
  std::string text;
  std::string label;
  size_t start = 0;  // In Unicode code points. The end is exclusive.
  size_t end = 0;
  float score = 1;
  EntitySource source = EntitySource::kModel;
  // For a model's entity. The leading special token counts, and the end is exclusive.
  size_t token_start = 0;
  size_t token_end = 0;
};

// Finds entities by rule. Cheap to copy, and safe to share between threads.
class Recognizer {
 public:
  // Perl-style regular expressions. One pattern's matches do not overlap.
  static Recognizer patterns(std::string label, const std::vector<std::string>& patterns);
  // Terms that match as whole words.
  static Recognizer gazetteer(std::string label, const std::vector<std::string>& terms,
                              bool case_sensitive = false);
  // A term a line, stripped. Blank lines and those that begin with # are skipped.
  static std::vector<std::string> read_terms(const std::filesystem::path& file);

  // By pattern or term, then by position. Those of different patterns or terms may overlap.
  std::vector<Entity> find(std::string_view text) const;

  class Rule;

 private:
  explicit Recognizer(std::shared_ptr<const Rule> rule) : rule_(std::move(rule)) {}

  std::shared_ptr<const Rule> rule_;
};

// In text order. Of those that overlap, keeps the highest score, then the earliest, then the longest, then
// the first given.
std::vector<Entity> merge_entities(std::vector<Entity> entities);

}  // namespace rushlight
