#include "text/grammar/position.h"

#include <algorithm>
#include <utility>

namespace rushlight::grammar {
namespace {

using Result = CharacterReader::Result;

// White space is one space, or a line break and this much indentation for each level.
constexpr int kIndentation = 4;
constexpr int kMaxIndentation = 64;

ByteSet bytes_of(std::string_view text) {
  ByteSet bytes;
  for (const unsigned char byte : text) bytes[byte] = true;
  return bytes;
}

unsigned char first_byte(char32_t character) {
  if (character < 0x80) return character;
  return character < 0x800     ? 0xC0 | character >> 6
         : character < 0x10000 ? 0xE0 | character >> 12
                               : 0xF0 | character >> 18;
}

// The names of a lane that have a character in `range` at `index`. All agree before it.
std::pair<int, int> names_with(const Position::Lane& lane, size_t index, CharacterRange range) {
  const auto start = lane.names->begin();
  const auto first = std::partition_point(
      start + lane.state, start + lane.end,
      [&](const std::u32string& name) { return name.size() == index || name[index] < range.first; });
  const auto end = std::partition_point(first, start + lane.end,
                                        [&](const auto& name) { return name[index] <= range.last; });
  return {first - start, end - start};
}

}  // namespace

// One rule that an open array or object may still meet.
struct Position::Frame {
  const ValueRule* owner;
  const ArrayRule* array = nullptr;
  const ObjectRule* object = nullptr;
  const ValueRule* member = nullptr;                      // For the value that is being read, or comes next.
  boost::container::small_vector<std::uint64_t, 2> seen;  // A bit for each name.
  int unseen = 0;                                         // Properties that may yet come.
  int missing = 0;                                        // Those that must.

  bool has_seen(int name) const { return seen[name / 64] >> (name % 64) & 1; }
  // For a property that is not required, after `count`.
  bool has_room(int count) const { return count + missing < object->max_count; }
  bool may_grow(int count) const {
    if (array) return count < array->max_count;
    return missing > 0 || (has_room(count) && (unseen > 0 || !object->others.empty()));
  }
  bool may_end(int count) const {
    return array ? count >= array->min_count : missing == 0 && count >= object->min_count;
  }
};

struct Position::Level {
  mutable std::shared_ptr<const Level> outer;
  boost::container::small_vector<Frame, 1> frames;
  std::shared_ptr<const Names> keys;  // So far, while they must be distinct.
  int count = 0;                      // Of the members that have begun.
  int depth = 0;
  bool is_object = false;

  // Not by recursion, since a text may nest deeper than the stack.
  ~Level() {
    while (outer.use_count() == 1) outer = std::exchange(outer->outer, nullptr);
  }

  std::shared_ptr<Level> without_frames() const {
    auto copy = std::make_shared<Level>();
    copy->outer = outer;
    copy->keys = keys;
    copy->count = count;
    copy->depth = depth;
    copy->is_object = is_object;
    return copy;
  }
};

Position::Position(const Rules& rules) : rules_(&rules) {
  if (rules.bare) begin_string(expected_values());
}

bool Position::advance(std::string_view bytes) {
  return std::ranges::all_of(bytes, [&](unsigned char byte) { return advance(byte); });
}

bool Position::advance(unsigned char byte) {
  if (is_in_string()) return read_string(byte);
  if (place_ == Place::kNumber) return read_number(byte);
  if (place_ == Place::kWord) {
    if (static_cast<char>(byte) != *word_++) return false;
    if (!*word_) place_ = level_ ? Place::kAfterValue : Place::kEnd;
    return true;
  }
  if (byte <= ' ') return read_blank(byte);
  blanks_ = 0;
  switch (place_) {
    case Place::kBeforeValue:
      return begin_value(byte);
    case Place::kBeforeFirstItem:
      return byte == ']' ? end_container(false) : read_comma() && begin_value(byte);
    case Place::kBeforeFirstKey:
      return byte == '}' ? end_container(true) : byte == '"' && read_comma() && begin_key();
    case Place::kBeforeKey:
      return byte == '"' && begin_key();
    case Place::kBeforeColon:
      place_ = Place::kBeforeValue;
      return byte == ':';
    case Place::kAfterValue:
      return byte == ',' ? read_comma() : (byte == '}' || byte == ']') && end_container(byte == '}');
    default:
      return false;
  }
}

bool Position::read_blank(unsigned char byte) {
  if (!level_) return false;
  if (blanks_++ == 0) {
    first_blank_ = byte;
    return byte == ' ' || byte == '\n';
  }
  return first_blank_ == '\n' && (byte == ' ' || byte == '\t') &&
         blanks_ - 1 <= std::min(kIndentation * level_->depth, kMaxIndentation);
}

Position::Values Position::expected_values() const {
  Values values;
  if (!level_) {
    values.push_back(&rules_->values.front());
    return values;
  }
  for (const Frame& frame : level_->frames) {
    if (std::ranges::find(values, frame.member) == values.end()) values.push_back(frame.member);
  }
  return values;
}

bool Position::begin_value(unsigned char byte) {
  Values values = expected_values();
  if (byte == '{' || byte == '[') return begin_container(values, byte == '{');
  if (byte == '"') {
    begin_string(values);
    return !lanes_.empty();
  }
  if (byte == 't' || byte == 'f' || byte == 'n') {
    const auto allows = byte == 't'   ? &ValueRule::allows_true
                        : byte == 'f' ? &ValueRule::allows_false
                                      : &ValueRule::allows_null;
    values.erase(
        std::remove_if(values.begin(), values.end(), [&](const auto* value) { return !(value->*allows); }),
        values.end());
    if (!end_value(values)) return false;
    word_ = byte == 't' ? "rue" : byte == 'f' ? "alse" : "ull";
    place_ = Place::kWord;
    return true;
  }
  for (const ValueRule* value : values) {
    for (const NumberRule& number : value->numbers) lanes_.push_back({.value = value, .number = &number});
  }
  number_ = {};
  place_ = Place::kNumber;
  return read_number(byte);
}

void Position::begin_string(const Values& values) {
  for (const ValueRule* value : values) {
    const int literals = value->literals.size();
    if (literals > 0) lanes_.push_back({.value = value, .names = &value->literals, .end = literals});
    for (const StringRule& string : value->strings) lanes_.push_back({.value = value, .string = &string});
  }
  length_ = 0;
  place_ = Place::kString;
}

bool Position::begin_container(const Values& values, bool is_object) {
  auto level = std::make_shared<Level>();
  for (const ValueRule* value : values) {
    if (!is_object) {
      for (const ArrayRule& array : value->arrays) level->frames.push_back({.owner = value, .array = &array});
      continue;
    }
    for (const ObjectRule& object : value->objects) {
      level->frames.push_back({.owner = value,
                               .object = &object,
                               .unseen = object.possible_count,
                               .missing = object.required_count});
      level->frames.back().seen.resize((object.names.size() + 63) / 64);
      if (object.needs_distinct_keys()) level->keys = std::make_shared<Names>();
    }
  }
  level->depth = level_ ? level_->depth + 1 : 1;
  level->is_object = is_object;
  level->outer = std::move(level_);
  level_ = std::move(level);
  place_ = is_object ? Place::kBeforeFirstKey : Place::kBeforeFirstItem;
  return !level_->frames.empty();
}

// Also stands for the comma that the first member lacks.
bool Position::read_comma() {
  const int count = level_->count;
  if (std::ranges::none_of(level_->frames, [&](const Frame& frame) { return frame.may_grow(count); })) {
    return false;
  }
  if (level_->is_object) {
    place_ = Place::kBeforeKey;
    return true;
  }
  std::shared_ptr<Level> level = level_->without_frames();
  for (const Frame& frame : level_->frames) {
    if (frame.may_grow(count)) level->frames.emplace_back(frame).member = frame.array->item(count);
  }
  ++level->count;
  level_ = std::move(level);
  place_ = Place::kBeforeValue;
  return true;
}

bool Position::begin_key() {
  const auto add_names = [&](const Names& names, int frame) {
    if (!names.empty()) {
      lanes_.push_back({.names = &names, .frame = frame, .end = static_cast<int>(names.size())});
    }
  };
  if (level_->keys) add_names(*level_->keys, -1);
  for (int index = 0; index < std::ssize(level_->frames); ++index) {
    const Frame& frame = level_->frames[index];
    if (!frame.may_grow(level_->count)) continue;
    add_names(frame.object->names, index);
    // Otherwise a model that misspells a required name, and then may not close, invents keys without end.
    if (frame.missing > 0) continue;
    for (const auto& [key, value] : frame.object->others) {
      lanes_.push_back({.value = value, .string = &key, .frame = index});
    }
  }
  key_.clear();
  length_ = 0;
  place_ = Place::kKey;
  return true;
}

Spelling Position::spelling(const Lane& lane) const {
  if (rules_->bare) return Spelling::kBare;
  return lane.names || place_ == Place::kKey ? Spelling::kShortest : Spelling::kQuoted;
}

bool Position::is_open(const Lane& lane, int name) const {
  if (place_ != Place::kKey) return true;
  if (lane.frame < 0) return false;
  const Frame& frame = level_->frames[lane.frame];
  const auto& [value, required] = frame.object->properties[name];
  return value && !frame.has_seen(name) && (required || frame.has_room(level_->count));
}

// Whether a name that may come here goes on so. The lane keeps the others too, since they cannot come as
// additional properties either.
bool Position::read_name(Lane& lane) const {
  bool is_followed = false;
  const auto has_open = [&](std::pair<int, int> names) {
    is_followed |= names.first < names.second;
    for (int name = names.first; name < names.second; ++name) {
      if (is_open(lane, name)) return true;
    }
    return false;
  };
  bool viable = false;
  if (!reader_.is_between_characters()) {
    viable = reader_.any_candidates(
        spelling(lane), [&](CharacterRange range) { return has_open(names_with(lane, length_, range)); });
  } else if (reader_.is_spelled(spelling(lane))) {
    std::tie(lane.state, lane.end) = names_with(lane, length_, {reader_.character(), reader_.character()});
    viable = has_open({lane.state, lane.end});
  }
  if (!is_followed) lane.state = Automaton::kDead;
  return viable;
}

bool Position::ends_name(const Lane& lane) const { return std::ssize((*lane.names)[lane.state]) == length_; }

bool Position::ends_string(const Lane& lane) const {
  return lane.names ? ends_name(lane) : lane.string->may_end(lane.state, length_);
}

bool Position::read_string(unsigned char byte) {
  const Result result = reader_.read(byte, !rules_->bare);
  if (result == Result::kInvalid) return false;
  if (result == Result::kClosingQuote) {
    Lanes ended;
    std::ranges::copy_if(lanes_, std::back_inserter(ended),
                         [&](const Lane& lane) { return ends_string(lane); });
    return end_string(ended);
  }
  bool viable = false;
  auto kept = lanes_.begin();
  for (Lane& lane : lanes_) {
    if (lane.names) {
      viable |= read_name(lane);
    } else {
      lane.state = lane.string->next(lane.state, length_, reader_, spelling(lane));
      viable |= lane.state != Automaton::kDead;
    }
    if (lane.state != Automaton::kDead) *kept++ = lane;
  }
  lanes_.erase(kept, lanes_.end());
  if (result == Result::kCharacter) {
    ++length_;
    if (place_ == Place::kKey && level_->keys) key_ += reader_.character();
  }
  return viable;
}

Position Position::after_string(const Lane& lane) const {
  Lanes ended;
  std::ranges::copy_if(lanes_, std::back_inserter(ended),
                       [&](const Lane& other) { return lane.reads_like(other); });
  Position after = *this;
  after.reader_ = {};
  after.end_string(ended);
  return after;
}

bool Position::end_string(const Lanes& ended) {
  lanes_.clear();
  if (place_ == Place::kKey) return end_key(ended);
  Values met;
  for (const Lane& lane : ended) met.push_back(lane.value);
  return end_value(met);
}

// The lanes are in the order of their frames, and a frame's names come first, so a name is never taken
// for an additional property.
bool Position::end_key(const Lanes& ended) {
  std::shared_ptr<Level> level = level_->without_frames();
  int last_frame = -1;
  for (const Lane& lane : ended) {
    if (lane.frame < 0) return false;
    if (std::exchange(last_frame, lane.frame) == lane.frame || (lane.names && !is_open(lane, lane.state))) {
      continue;
    }
    Frame& frame = level->frames.emplace_back(level_->frames[lane.frame]);
    frame.member = lane.value;
    if (!lane.names) continue;
    const auto& [value, required] = frame.object->properties[lane.state];
    frame.member = value;
    frame.seen[lane.state / 64] |= std::uint64_t{1} << (lane.state % 64);
    --frame.unseen;
    frame.missing -= required;
  }
  ++level->count;
  if (level->keys) {
    auto keys = std::make_shared<Names>(*level->keys);
    keys->insert(std::ranges::lower_bound(*keys, key_), key_);
    const auto is_short = [&](const Frame& frame) { return level->count < frame.object->min_count; };
    level->keys = std::ranges::any_of(level->frames, is_short) ? std::move(keys) : nullptr;
  }
  level_ = std::move(level);
  place_ = Place::kBeforeColon;
  return !level_->frames.empty();
}

bool Position::read_number(unsigned char byte) {
  if (byte > ' ' && byte != ',' && byte != ']' && byte != '}') {
    if (!number_.advance(byte)) return false;
    const auto is_lost = [&](const Lane& lane) { return !lane.number->may_begin_with(number_); };
    lanes_.erase(std::remove_if(lanes_.begin(), lanes_.end(), is_lost), lanes_.end());
    return !lanes_.empty();
  }
  Values met;
  for (const Lane& lane : lanes_) {
    if (lane.number->accepts(number_)) met.push_back(lane.value);
  }
  lanes_.clear();
  return end_value(met) && advance(byte);
}

bool Position::end_container(bool is_object) {
  if (is_object != level_->is_object) return false;
  Values met;
  for (const Frame& frame : level_->frames) {
    if (frame.may_end(level_->count)) met.push_back(frame.owner);
  }
  level_ = std::shared_ptr(level_->outer);
  return end_value(met);
}

bool Position::end_value(const Values& met) {
  if (met.empty()) return false;
  place_ = level_ ? Place::kAfterValue : Place::kEnd;
  const auto is_met = [&](const Frame& frame) { return std::ranges::find(met, frame.member) != met.end(); };
  if (!level_ || std::ranges::all_of(level_->frames, is_met)) return true;
  std::shared_ptr<Level> level = level_->without_frames();
  std::ranges::copy_if(level_->frames, std::back_inserter(level->frames), is_met);
  level_ = std::move(level);
  return true;
}

bool Position::is_complete() const {
  if (level_) return false;
  if (place_ == Place::kNumber) {
    return std::ranges::any_of(lanes_, [&](const Lane& lane) { return lane.number->accepts(number_); });
  }
  if (!rules_->bare) return place_ == Place::kEnd;
  return reader_.is_between_characters() &&
         std::ranges::any_of(lanes_, [&](const Lane& lane) { return ends_string(lane); });
}

ByteSet Position::name_bytes() const {
  ByteSet bytes;
  for (Lane lane : lanes_) {
    if (!lane.names) continue;
    if (!reader_.is_between_characters()) return bytes.set();
    if (ends_name(lane)) {
      bytes['"'] = true;
      ++lane.state;
    }
    while (lane.state < lane.end) {
      const char32_t character = (*lane.names)[lane.state][length_];
      bytes[first_byte(character)] = true;
      if (character < ' ' || character >= 0x7F || character == '"') bytes['\\'] = true;
      lane.state = names_with(lane, length_, {character, character}).second;
    }
  }
  return bytes;
}

ByteSet Position::likely_bytes() const {
  static const ByteSet kNumberStarts = bytes_of("-0123456789");
  static const ByteSet kInNumber = kNumberStarts | bytes_of("+.eE,]} \n");
  static const ByteSet kValueStarts = kNumberStarts | bytes_of("\"[{tfn]");
  if (is_in_string()) return std::ranges::all_of(lanes_, &Lane::names) ? name_bytes() : ByteSet().set();
  if (place_ == Place::kNumber) return kInNumber;
  if (place_ == Place::kWord) return bytes_of({word_, 1});
  ByteSet bytes = bytes_of(blanks_ == 0 ? " \n" : first_blank_ == '\n' ? " \t" : "");
  switch (place_) {
    case Place::kBeforeValue:
      for (const ValueRule* value : expected_values()) {
        if (!value->numbers.empty()) bytes |= kNumberStarts;
        if (!value->literals.empty() || !value->strings.empty()) bytes['"'] = true;
        if (!value->arrays.empty()) bytes['['] = true;
        if (!value->objects.empty()) bytes['{'] = true;
        if (value->allows_true) bytes['t'] = true;
        if (value->allows_false) bytes['f'] = true;
        if (value->allows_null) bytes['n'] = true;
      }
      return bytes;
    case Place::kBeforeFirstItem:
      return bytes | kValueStarts;
    case Place::kBeforeFirstKey:
      return bytes.set('"').set('}');
    case Place::kBeforeKey:
      return bytes.set('"');
    case Place::kBeforeColon:
      return bytes.set(':');
    case Place::kAfterValue:
      return bytes.set(',').set(level_->is_object ? '}' : ']');
    default:
      return {};
  }
}

}  // namespace rushlight::grammar
