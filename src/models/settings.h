#pragma once

#include <string_view>

#include "base/json.h"

namespace rushlight {

// A model's settings under the keys of config.json, whichever format they came from.
class Settings {
 public:
  explicit Settings(json::object values) : values_(std::move(values)) {}

  const json::object& values() const { return values_; }
  bool has(std::string_view key) const { return find(values_, key) != nullptr; }
  bool flag(std::string_view key) const { return get_or(values_, key, false); }
  float number(std::string_view key) const { return get<float>(values_, key); }
  float number(std::string_view key, float fallback) const { return get_or(values_, key, fallback); }
  // From 1 up, and small enough that sums and products of sizes cannot overflow.
  int size(std::string_view key) const;
  int size(std::string_view key, int fallback) const { return has(key) ? size(key) : fallback; }
  // Like a size, but 0 where it is 0 or absent.
  int count(std::string_view key) const { return get_or(values_, key, 0) == 0 ? 0 : size(key); }

 private:
  json::object values_;
};

// The product of two sizes, which must itself be one.
int times(int left, int right);

}  // namespace rushlight
