#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <random>

#include "backend/backend.h"
#include "backend/cpu/levels.h"
#include "formats/half.h"

namespace rushlight {

// Activations that own their memory. A guard column after each row shows a write past its end.
class Table {
 public:
  Table(int count, int width)
      : count_(count), width_(width), values_(static_cast<size_t>(count) * (width + 1), 7) {}

  Rows rows() { return {values_.data(), count_, width_, static_cast<size_t>(width_ + 1)}; }
  bool operator==(const Table&) const = default;

  // The largest error of any row, as a share of that row's length.
  double distance_from(const Table& expected) const {
    double worst = 0;
    for (int row = 0; row < count_; ++row) {
      const size_t first = static_cast<size_t>(row) * (width_ + 1);
      double error = 0;
      double length = 1e-30;
      for (size_t at = first; at < first + width_; ++at) {
        error += std::pow(values_[at] - expected.values_[at], 2);
        length += std::pow(expected.values_[at], 2);
      }
      if (std::isnan(error) || values_[first + width_] != 7) return INFINITY;
      worst = std::max(worst, std::sqrt(error / length));
    }
    return worst;
  }

 private:
  int count_;
  int width_;
  std::vector<float> values_;
};

// Runs a test on each instruction set that this processor has, beside the reference.
class BackendTest : public testing::TestWithParam<const char*> {
 protected:
  float normal(float deviation = 1) { return std::normal_distribution<float>(0, deviation)(random_); }

  Table random_table(int count, int width, float deviation = 1) {
    Table table(count, width);
    for (int row = 0; row < count; ++row) {
      std::generate_n(table.rows()[row], width, [&] { return normal(deviation); });
    }
    return table;
  }

  Vector random_vector(int size, float deviation = 1) {
    Table table = random_table(1, size, deviation);
    return reference_->prepare_vector({table.rows().data, static_cast<size_t>(size)});
  }

  // Random bits, apart from the scales, which must be moderate numbers.
  Tensor random_tensor(WeightType type, int rows, int columns) {
    using enum WeightType;
    const BlockLayout& layout = layout_of(type);
    std::vector<std::byte>& bytes =
        files_.emplace_back(layout.bytes_for(static_cast<size_t>(rows) * columns));
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random_()); });
    for (size_t block = 0; block < bytes.size(); block += layout.bytes) {
      const auto set = [&](int at, auto value) { std::memcpy(&bytes[block + at], &value, sizeof value); };
      const int scale_at = type == kQ2_K ? 80 : layout.lone_scale_at;
      if (type == kF32) {
        set(0, normal());
      } else if (type == kBF16) {
        set(0, static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(normal()) >> 16));
      } else if (type == kMXFP4) {
        set(0, static_cast<std::uint8_t>(120 + random_() % 4));
      } else {
        set(scale_at, float_to_half(normal(0.01F)));
        if (layout.bytes % 4 == 0 && type != kIQ4_XS) set(scale_at + 2, float_to_half(normal(0.01F)));
      }
    }
    return {.type = type, .shape = {rows, columns}, .bytes = bytes};
  }

  std::mt19937 random_{1};
  std::unique_ptr<Backend> reference_ = make_backend("reference", 1);
  std::unique_ptr<Backend> backend_ = make_backend(GetParam(), 3);

 private:
  std::deque<std::vector<std::byte>> files_;
};

inline auto every_level() {
  std::vector<const char*> names;
  for (const cpu::Kernels* level : cpu::supported_levels()) names.push_back(level->name);
  return testing::ValuesIn(names);
}

inline std::string level_name(const testing::TestParamInfo<const char*>& level) { return level.param; }

}  // namespace rushlight
