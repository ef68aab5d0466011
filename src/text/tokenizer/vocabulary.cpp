#include "text/tokenizer/vocabulary.h"

#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "text/tokenizer/hash.h"

namespace rushlight::tokenization {
namespace {

constexpr size_t kMaxBytes = 1 << 28;

std::uint32_t tag_of(std::uint64_t hash) { return hash << Vocabulary::kIdBits; }
Token id_in(std::uint32_t slot) { return static_cast<Token>(slot & Vocabulary::kMaxSize) - 1; }

}  // namespace

void Vocabulary::reserve(size_t tokens) {
  entries_.reserve(tokens);
  for (const std::uint32_t slot : std::exchange(slots_, std::vector<std::uint32_t>(2 * tokens + 1))) {
    if (slot != 0) index(id_in(slot));
  }
}

void Vocabulary::add(Token id, std::string_view spelling, bool learned) {
  if (id < 0 || id >= kMaxSize) fail("token id {} is outside 0 to {}", id, kMaxSize - 1);
  if (spelling.size() > kMaxSpellingBytes) {
    fail("token {} has {} bytes; at most {} are allowed", id, spelling.size(), kMaxSpellingBytes);
  }
  if (bytes_.size() > kMaxBytes) fail("the vocabulary has more than {} bytes", kMaxBytes);
  if (valid_utf8_prefix(spelling) != spelling.size()) require_utf8(spelling, fmt::format("token {}", id));
  if (id >= size()) entries_.resize(id + 1);
  if (entries_[id].length > 0)
    fail("token id {} is both \"{}\" and \"{}\"", id, this->spelling(id), spelling);
  if (spelling.empty()) return;
  if (++count_ > slots_.size() * 2 / 3) reserve(count_ + count_ / 4);
  entries_[id] = {static_cast<std::uint32_t>(bytes_.size()), static_cast<std::uint16_t>(spelling.size()),
                  learned};
  bytes_ += spelling;
  index(id);
}

void Vocabulary::index(Token id) {
  const std::uint64_t hash = hash_bytes(spelling(id));
  slots_[slot_of(spelling(id), hash)] = tag_of(hash) | (id + 1);
}

size_t Vocabulary::slot_of(std::string_view wanted, std::uint64_t hash) const {
  for (size_t at = first_slot(hash, slots_.size());; at = at + 1 == slots_.size() ? 0 : at + 1) {
    const std::uint32_t slot = slots_[at];
    if (slot == 0 || ((slot ^ tag_of(hash)) <= kMaxSize && spelling(id_in(slot)) == wanted)) return at;
  }
}

Token Vocabulary::look_up(std::string_view spelling) const {
  return id_in(slots_[slot_of(spelling, hash_bytes(spelling))]);
}

}  // namespace rushlight::tokenization
