#include <algorithm>
#include <map>
#include <tuple>

#include "base/mapped_file.h"
#include "base/utf8.h"
#include "tasks/encoders/characters.h"
#include "tasks/encoders/rule.h"

namespace rushlight {

std::string_view to_string(EntitySource source) {
  constexpr std::string_view kNames[] = {"model", "pattern", "gazetteer"};
  return kNames[static_cast<int>(source)];
}

std::vector<std::string> Recognizer::read_terms(const std::filesystem::path& file) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  const std::string text = read_text_file(file);
  require_utf8(text, file.string());
  std::vector<std::string> terms;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of("\r\n", begin), text.size());
    std::string_view line = std::string_view(text).substr(begin, end - begin);
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());  // In joined files.
    line.remove_prefix(tokenization::leading_space(line));
    line.remove_suffix(tokenization::trailing_space(line));
    if (!line.empty() && !line.starts_with('#')) terms.emplace_back(line);
  }
  return terms;
}

std::vector<Entity> Recognizer::find(std::string_view text) const {
  require_utf8(text, "the text");
  std::vector<Rule::Match> matches = rule_->match(text);
  std::ranges::sort(matches, {}, &Rule::Match::begin);  // So that one walk counts the characters.
  std::vector<std::pair<size_t, size_t>> order;         // Each match's rank and index.
  std::vector<size_t> starts;
  CharacterCursor cursor(text);
  for (const Rule::Match& match : matches) {
    order.emplace_back(match.rank, starts.size());
    starts.push_back(cursor.character_of(match.begin));
  }
  std::ranges::sort(order);

  std::vector<Entity> entities;
  entities.reserve(order.size());
  for (const auto& [rank, index] : order) {
    const std::string_view found =
        text.substr(matches[index].begin, matches[index].end - matches[index].begin);
    entities.push_back({.text = std::string(found),
                        .label = rule_->label,
                        .start = starts[index],
                        .end = starts[index] + tokenization::count_characters(found),
                        .source = rule_->source});
  }
  return entities;
}

std::vector<Entity> merge_entities(std::vector<Entity> entities) {
  std::ranges::stable_sort(entities, [](const Entity& left, const Entity& right) {
    return std::tie(right.score, left.start, right.end) < std::tie(left.score, right.start, left.end);
  });
  std::map<size_t, Entity> kept;  // By their starts.
  for (Entity& entity : entities) {
    const auto next = kept.lower_bound(entity.start);
    if (next != kept.end() && next->first < entity.end) continue;
    if (next != kept.begin() && std::prev(next)->second.end > entity.start) continue;
    const size_t start = entity.start;
    kept.emplace_hint(next, start, std::move(entity));
  }
  entities.clear();
  for (auto& [start, entity] : kept) entities.push_back(std::move(entity));
  return entities;
}

}  // namespace rushlight
