#pragma once

#include <span>

#include "backend/backend.h"
#include "backend/cpu/layout.h"

namespace rushlight::cpu {

// A matrix in strips (see layout.h), or a table that stays in its file.
class PackedMatrix final : public Matrix {
 public:
  // Packs in parallel, and lets go of the file's pages as it goes.
  PackedMatrix(const Tensor& tensor, Backend::Use use, int threads);

  static size_t bytes_for(const Tensor& tensor, Backend::Use use);

  WeightType type() const { return layout_.type; }
  // Of one slice. Those of the next slice follow.
  int strips() const { return divide_up(rows, kStripRows); }
  const std::byte* strip(int index) const { return strips_.get() + row_bytes() * kStripRows * index; }

  // `values` has room for `padded_columns()`.
  void read_row(int row, float* values) const;
  int padded_columns() const { return round_up(columns, kBlockColumns); }

 private:
  size_t row_bytes() const { return layout_.bytes_for(padded_columns()); }
  int first_row_of(int strip) const;
  void pack_strip(const Tensor& tensor, int index, std::vector<std::byte>& read,
                  std::vector<std::byte>& converted);

  BlockLayout layout_;
  Memory strips_;
  Tensor table_;  // Used where there are no strips.
};

}  // namespace rushlight::cpu
