#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/memory.h"
#include "rushlight/types.h"
#include "text/tokenizer/hash.h"

namespace rushlight::tokenization {

// The ids of short words seen lately. Each thread has one, of a megabyte, for all tokenizers.
class WordCache {
 public:
  // One cache line. A newer word takes the place of an older.
  class alignas(64) Slot {
   public:
    bool holds(std::uint32_t owner, std::string_view word) const {
      return owner == owner_ &&
             word == std::string_view(reinterpret_cast<const char*>(data_ + id_count_), word_size_);
    }
    std::span<const Token> ids() const { return {data_, id_count_}; }

    void store_if_short(std::uint32_t owner, std::string_view word, std::span<const Token> ids) {
      if (ids.size_bytes() + word.size() > sizeof data_) return;
      owner_ = owner;
      id_count_ = std::ranges::copy(ids, data_).out - data_;
      word_size_ = word.copy(reinterpret_cast<char*>(data_ + id_count_), word.size());
    }

   private:
    std::uint32_t owner_ = 0;
    std::uint8_t word_size_ = 0;
    std::uint8_t id_count_ = 0;
    Token data_[14] = {};  // The ids, then the bytes of the word.
  };

  static WordCache& of_this_thread() {
    thread_local WordCache cache;
    return cache;
  }

  Slot& slot_for(std::string_view word) {
    return reinterpret_cast<Slot*>(slots_.get())[first_slot(hash_bytes(word), kSlots)];
  }

 private:
  static constexpr size_t kSlots = 1 << 14;

  // A zeroed slot is empty. A thread that lives for one request touches few of these pages, and leaves no
  // hole of this size in the heap.
  Memory slots_ = allocate_pages(kSlots * sizeof(Slot));
};

}  // namespace rushlight::tokenization
