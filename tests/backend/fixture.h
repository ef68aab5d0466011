#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <deque>
#include <random>

#include "backend/backend.h"
#include "formats/random_weights.h"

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

// Each program that links these tests defines these two.
std::vector<const char*> tested_backends();
std::unique_ptr<Backend> make_tested_backend(const char* name, int threads);

// Runs a test on each of those back ends, beside the reference.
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
    return backend_->prepare_vector({table.rows().data, static_cast<size_t>(size)});
  }

  // Memory that has been used may hold anything. This holds NaNs.
  static Memory used_memory(Backend& backend, size_t bytes) {
    Memory memory = backend.allocate(bytes);
    const std::vector values(bytes / sizeof(float), std::bit_cast<float>(-1));
    backend.upload({reinterpret_cast<float*>(memory.get()), 1, static_cast<int>(values.size())},
                   values.data());
    return memory;
  }

  // Whether results that were batched differently agree: exactly on the CPU, and to `tolerance` on a GPU.
  bool alike(const Table& left, const Table& right, double tolerance) const {
    return backend_->name() == "cuda" ? left.distance_from(right) < tolerance : left == right;
  }

  Tensor random_tensor(WeightType type, int rows, int columns) {
    const auto& bytes =
        files_.emplace_back(random_weights(type, static_cast<size_t>(rows) * columns, random_));
    return {.type = type, .shape = {rows, columns}, .bytes = bytes};
  }

  std::mt19937 random_{1};
  std::unique_ptr<Backend> reference_ = make_backend("reference", 1);
  std::unique_ptr<Backend> backend_ = make_tested_backend(GetParam(), 3);

 private:
  std::deque<std::vector<std::byte>> files_;
};

inline auto every_level() { return testing::ValuesIn(tested_backends()); }

inline std::string level_name(const testing::TestParamInfo<const char*>& level) { return level.param; }

}  // namespace rushlight
