#include "tasks/chat/argument_reader.h"

#include <fmt/core.h>

#include <utility>

#include "tasks/chat/pattern.h"

namespace rushlight::chat {
namespace {

using namespace std::string_view_literals;

// Templates print these values as Python does, so their models do too.
constexpr std::pair<std::string_view, std::string_view> kPythonWords[] = {
    {"True", "true"}, {"False", "false"}, {"None", "null"}};

}  // namespace

bool ArgumentReader::Reading::add(std::string_view text) {
  json += text;
  return schema.advance_bytes(text);
}

bool ArgumentReader::Reading::add_escaped(char byte) {
  if (const size_t at = "\"\\\b\f\n\r\t"sv.find(byte); at != std::string_view::npos) {
    return add(std::string{'\\', R"("\bfnrt)"[at]});
  }
  if (static_cast<unsigned char>(byte) < ' ') return add(fmt::format("\\u{:04x}", static_cast<int>(byte)));
  return add({&byte, 1});
}

ArgumentReader::ArgumentReader(const ArgumentSyntax& syntax, TokenMatcher schema)
    : syntax_(&syntax),
      place_(syntax.style == ArgumentSyntax::Style::kJson   ? Place::kJson
             : syntax.style == ArgumentSyntax::Style::kTags ? Place::kBetweenTags
                                                            : Place::kBeforeKey),
      reading_{std::move(schema), "{"} {}

std::vector<std::string_view> ArgumentReader::markers() const {
  switch (place_) {
    case Place::kStructure:
    case Place::kBeforeKey:
    case Place::kQuoted:
      return {syntax_->quote};
    case Place::kBetweenTags:
      return {syntax_->key_opening, syntax_->closing};
    case Place::kKey:
      return {syntax_->key_closing};
    case Place::kJsonValue:
      if (in_string_) return {};
      [[fallthrough]];
    case Place::kRawValue:
      return {syntax_->value_closings.begin(), syntax_->value_closings.end()};
    default:
      return {};
  }
}

bool ArgumentReader::take_marker(std::string_view marker) {
  switch (place_) {
    case Place::kBetweenTags:
      if (marker == syntax_->closing) return reading_.add("}");
      place_ = Place::kKey;
      return reading_.add(std::exchange(has_key_, true) ? ",\"" : "\"");
    case Place::kKey:
      if (!reading_.add("\":")) return false;
      open_value();
      return true;
    case Place::kRawValue:
    case Place::kJsonValue:
      return close_value();
    default:
      place_ = place_ == Place::kQuoted ? Place::kStructure : Place::kQuoted;
      return word_.empty() && reading_.add("\"");
  }
}

bool ArgumentReader::take_byte(char byte) {
  switch (place_) {
    case Place::kJson:
      return reading_.add({&byte, 1});
    case Place::kStructure:
      return take_structure(byte);
    case Place::kBeforeKey:
      if (is_space(byte)) return reading_.add({&byte, 1});
      if (byte == '}') return take_structure(byte);
      place_ = Place::kBareKey;
      return reading_.add("\"") && reading_.add_escaped(byte);
    case Place::kBareKey:
      if (byte != ':' || !reading_.allows("\":")) return reading_.add_escaped(byte);
      place_ = Place::kStructure;
      return reading_.add("\":");
    case Place::kQuoted:
    case Place::kKey:
      return reading_.add_escaped(byte);
    case Place::kRawValue:
      return take_raw_value(byte);
    case Place::kJsonValue:
      return add_structure(reading_, byte);
    default:
      return false;
  }
}

// Follows the nesting, so that a value between tags cannot run on into the object around it.
bool ArgumentReader::add_structure(Reading& reading, char byte) {
  if (!word_.empty()) return std::exchange(word_, word_.substr(1)).front() == byte;
  if (in_string_) {
    in_string_ = escaped_ || byte != '"';
    escaped_ = !escaped_ && byte == '\\';
    return reading.add({&byte, 1});
  }
  for (const auto& [python, json] : kPythonWords) {
    if (byte != python.front()) continue;
    word_ = python.substr(1);
    return reading.add(json);
  }
  const bool leaves_value = is_space(byte) || byte == '"' || byte == ',' || byte == '}' || byte == ']';
  if (place_ != Place::kStructure && nesting_.size() == 1 && leaves_value) return false;
  in_string_ = byte == '"';
  if (byte == '{' || byte == '[') nesting_ += byte;
  if (byte == '}' || byte == ']') nesting_.pop_back();
  return reading.add({&byte, 1});
}

bool ArgumentReader::take_structure(char byte) {
  place_ = Place::kStructure;
  if (byte == '"' || !add_structure(reading_, byte)) return false;
  if ((byte == '{' || byte == ',') && nesting_.ends_with('{')) place_ = Place::kBeforeKey;
  return true;
}

void ArgumentReader::open_value() {
  nesting_.assign(1, '{');
  in_string_ = escaped_ = false;
  word_ = {};
  place_ = Place::kJsonValue;
  if (!reading_.allows("\"")) return;
  place_ = Place::kRawValue;
  rival_ = reading_;
  reading_.add("\"");
}

bool ArgumentReader::take_raw_value(char byte) {
  if (rival_ && !add_structure(*rival_, byte)) rival_.reset();
  if (reading_.add_escaped(byte)) return true;
  if (!rival_) return false;
  reading_ = *std::exchange(rival_, std::nullopt);
  place_ = Place::kJsonValue;
  return true;
}

// Where the schema allows both, 30 is a number and None is null.
bool ArgumentReader::close_value() {
  const auto is_whole = [&](const Reading& reading) {
    return nesting_.size() == 1 && word_.empty() && (reading.allows("}") || reading.allows(","));
  };
  std::optional<Reading> rival = std::exchange(rival_, std::nullopt);
  if (std::exchange(place_, Place::kBetweenTags) == Place::kJsonValue) return is_whole(reading_);
  if (!rival || !is_whole(*rival)) return reading_.add("\"");
  reading_ = std::move(*rival);
  return true;
}

std::string ArgumentReader::take_json() { return rival_ ? "" : std::exchange(reading_.json, {}); }

std::string_view ArgumentReader::special_bytes() const {
  static constexpr std::string_view kEscapedOrMarking =
      "\"\\<>:\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17\20\21\22\23\24\25\26\27\30\31\32\33\34\35\36\37"sv;
  if (place_ == Place::kJson) return "}";
  const bool in_text = place_ == Place::kBareKey || place_ == Place::kQuoted || place_ == Place::kKey ||
                       (place_ == Place::kRawValue && !rival_);
  return in_text ? kEscapedOrMarking : "";
}

}  // namespace rushlight::chat
