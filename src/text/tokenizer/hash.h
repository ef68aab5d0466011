#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace rushlight::tokenization {

inline std::uint64_t hash_number(std::uint64_t number) {
  // An address differs from run to run, so a file cannot be made to fill one chain of a table.
  static constexpr char kSeed = 0;
  const auto product =
      static_cast<__uint128_t>(number ^ reinterpret_cast<std::uintptr_t>(&kSeed)) * 0x9E3779B97F4A7C15;
  return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

inline std::uint64_t hash_bytes(std::string_view bytes) {
  const auto load = [&]<class Word>(size_t at, Word word) -> std::uint64_t {
    std::memcpy(&word, &bytes[at], sizeof word);
    return word;
  };
  const size_t size = bytes.size();
  std::uint64_t hash = hash_number(size);
  if (size >= 8) {
    for (size_t at = 0; at + 8 < size; at += 8) hash = hash_number(hash ^ load(at, std::uint64_t{}));
    hash ^= load(size - 8, std::uint64_t{});
  } else if (size >= 4) {
    hash ^= load(0, std::uint32_t{}) << 32 | load(size - 4, std::uint32_t{});
  } else if (size > 0) {
    hash ^=
        load(0, std::uint8_t{}) << 16 | load(size / 2, std::uint8_t{}) << 8 | load(size - 1, std::uint8_t{});
  }
  return hash_number(hash);
}

// Where a probe starts in a table of any size.
inline size_t first_slot(std::uint64_t hash, size_t slots) {
  return static_cast<__uint128_t>(hash) * slots >> 64;
}

}  // namespace rushlight::tokenization
