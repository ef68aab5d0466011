#pragma once

#include <bitset>
#include <boost/container/small_vector.hpp>
#include <memory>
#include <span>
#include <string_view>

#include "text/grammar/rules.h"

namespace rushlight::grammar {

using ByteSet = std::bitset<256>;

// Where a text stands in a grammar, byte by byte. JSON's syntax is the same under every alternative of a
// schema, so there is one stack, and each level of it lists the rules that the text may still meet: nothing
// is ever tried again, and alternatives do not multiply. A copy shares the stack. It borrows the rules.
class Position {
 public:
  // One rule that the string or number being read may still meet. It has one of `string`, `names` and
  // `number`.
  struct Lane {
    const ValueRule* value = nullptr;  // That the lane belongs to or, for a key, that follows it.
    const StringRule* string = nullptr;
    const Names* names = nullptr;
    const NumberRule* number = nullptr;
    int frame = 0;  // For a key, the object's rule. Negative for the list of keys that have come before.
    int state = 0;  // Of the automaton, or the first of the names that begin with the text so far.
    int end = 0;    // Past the last of those.

    bool reads_like(const Lane& other) const {
      return other.string && *string == *other.string && state == other.state;
    }
  };

  explicit Position(const Rules& rules);

  // False if no whole text goes on so, after which the position is of no use.
  bool advance(unsigned char byte);
  bool advance(std::string_view bytes);
  bool is_complete() const;
  // All that `advance` takes, and perhaps more.
  ByteSet likely_bytes() const;

  // The rest lets masks treat the inside of a string in bulk.
  bool is_in_string() const { return place_ == Place::kString || place_ == Place::kKey; }
  std::span<const Lane> lanes() const { return {lanes_.data(), lanes_.size()}; }
  const CharacterReader& reader() const { return reader_; }
  int length() const { return length_; }
  Spelling spelling(const Lane& lane) const;
  // The bytes that go on with, or close, any of the lanes' names, even one that may not come here.
  ByteSet name_bytes() const;
  // The position after the closing quote of a text that is no name, and that the lanes like `lane` accept.
  Position after_string(const Lane& lane) const;

 private:
  enum class Place : std::uint8_t {
    kBeforeValue,
    kBeforeFirstItem,
    kBeforeKey,
    kBeforeFirstKey,
    kBeforeColon,
    kAfterValue,
    kKey,
    kString,
    kNumber,
    kWord,
    kEnd
  };
  struct Frame;
  struct Level;
  using Lanes = boost::container::small_vector<Lane, 2>;
  using Values = boost::container::small_vector<const ValueRule*, 4>;

  Values expected_values() const;
  bool read_blank(unsigned char byte);
  bool begin_value(unsigned char byte);
  void begin_string(const Values& values);
  bool begin_container(const Values& values, bool is_object);
  bool begin_key();
  bool read_comma();
  bool read_string(unsigned char byte);
  bool read_name(Lane& lane) const;
  bool is_open(const Lane& lane, int name) const;
  bool ends_name(const Lane& lane) const;
  bool ends_string(const Lane& lane) const;
  bool read_number(unsigned char byte);
  bool end_key(const Lanes& ended);
  bool end_string(const Lanes& ended);
  bool end_container(bool is_object);
  bool end_value(const Values& met);

  const Rules* rules_;
  std::shared_ptr<const Level> level_;  // The innermost array or object, if any.
  Lanes lanes_;
  NumberText number_;
  CharacterReader reader_;
  std::u32string key_;          // Kept only where keys must be distinct.
  const char* word_ = nullptr;  // The rest of true, false or null.
  int length_ = 0;              // Of the string, in characters.
  std::uint8_t blanks_ = 0;     // Since the last thing that was not white space.
  unsigned char first_blank_ = 0;
  Place place_ = Place::kBeforeValue;
};

}  // namespace rushlight::grammar
