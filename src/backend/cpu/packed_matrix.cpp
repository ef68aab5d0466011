#include "backend/cpu/packed_matrix.h"

#include <cstring>

#include "base/thread_pool.h"
#include "formats/dequantize.h"
#include "formats/quantize.h"

namespace rushlight::cpu {
namespace {

// Bytes of the file that a thread packs before it releases them.
constexpr size_t kSliceBytes = size_t{4} << 20;
constexpr int kMaxBlockBytes = 256;

// A block of kWideLayout: a float's exponent field, then 32 integers.
void encode_wide(std::span<const float> values, std::byte* blocks) {
  for (size_t first = 0; first < values.size(); first += kBlockColumns, blocks += kWideLayout.bytes) {
    const int largest = std::bit_cast<int>(largest_magnitude<kBlockColumns>(&values[first])) >> 23;
    const int exponent = largest == 255 ? 255 : std::max(largest - 14, 1);  // What is not finite stays so.
    const auto inverse = std::bit_cast<float>(std::max(254 - exponent, 1) << 23);
    std::int16_t codes[kBlockColumns];
    for (int index = 0; index < kBlockColumns; ++index) {
      codes[index] =
          static_cast<std::int16_t>(std::clamp(round_to_int(values[first + index] * inverse), -32767, 32767));
    }
    blocks[0] = static_cast<std::byte>(exponent);
    std::memcpy(blocks + 1, codes, sizeof codes);
  }
}

void decode_wide(const std::byte* block, float* values) {
  std::int16_t codes[kBlockColumns];
  std::memcpy(codes, block + 1, sizeof codes);
  const auto scale = std::bit_cast<float>(static_cast<int>(block[0]) << 23);
  for (int index = 0; index < kBlockColumns; ++index)
    values[index] = scale * static_cast<float>(codes[index]);
}

// Calls `move(at, size)` for each field of a block, with the size as a constant. In a strip, the field
// at byte `at` of row r lies at `at * 32 + r * size`.
template <class Move>
void for_each_field(const BlockLayout& layout, const Move& move) {
  const int lone_bytes = layout.bytes % 4;
  if (lone_bytes == 1) move(layout.lone_scale_at, std::integral_constant<int, 1>());
  if (lone_bytes == 2) move(layout.lone_scale_at, std::integral_constant<int, 2>());
  const int first = layout.lone_scale_at == 0 ? lone_bytes : 0;
  for (int at = first; at + 4 <= layout.bytes; at += 4) move(at, std::integral_constant<int, 4>());
}

BlockLayout held_layout(const Tensor& tensor, Backend::Use use) {
  if (use.quantize) return layout_of(WeightType::kQ8_0);
  return layout_of(tensor.type).quantized() ? layout_of(tensor.type) : kWideLayout;
}

}  // namespace

PackedMatrix::PackedMatrix(const Tensor& tensor, Backend::Use use, int threads)
    : layout_(held_layout(tensor, use)) {
  rows = tensor.rows();
  columns = tensor.columns();
  if (!use.multiplied) {
    table_ = tensor;
    return;
  }
  resident_bytes = row_bytes() * kStripRows * strips();
  strips_ = allocate_pages(resident_bytes);
  const size_t strip_bytes = tensor.row_bytes() * kStripRows;
  const int slice_strips =
      std::min(static_cast<int>(divide_up(kSliceBytes, strip_bytes)), divide_up(strips(), threads));
  parallel_for(threads, divide_up(strips(), slice_strips), [&](int slice) {
    const int first = slice * slice_strips;
    const int end = std::min(strips(), first + slice_strips);
    std::vector<std::byte> converted;
    for (int index = first; index < end; ++index) pack_strip(tensor, index, converted);
    tensor.slice_rows(first * kStripRows, std::min(rows, end * kStripRows) - first * kStripRows).release();
  });
}

void PackedMatrix::pack_strip(const Tensor& tensor, int index, std::vector<std::byte>& converted) {
  const int count = std::min(kStripRows, rows - index * kStripRows);
  const size_t stride = row_bytes();
  const std::byte* source = tensor.row(index * kStripRows);
  if (!layout_of(tensor.type).quantized() || tensor.type != type()) {
    converted.resize(kStripRows * stride);
    std::vector<float> values(padded_columns());
    for (int row = 0; row < count; ++row) {
      dequantize(tensor.type, source + row * tensor.row_bytes(), std::span(values).first(columns));
      (type() == kWideLayout.type ? encode_wide : quantize_q8)(values, &converted[row * stride]);
    }
    source = converted.data();
  }
  std::byte* packed = strips_.get() + index * kStripRows * stride;
  // Eight rows at a time, since rows a power of two apart would evict each other from the L1 cache.
  for (int first = 0; first < count; first += 8) {
    const int end = std::min(count, first + 8);
    for (size_t block = 0; block < stride; block += layout_.bytes) {
      for_each_field(layout_, [=](int at, auto size) {
        const std::byte* from = source + block + at;
        std::byte* to = packed + (block + at) * kStripRows;
        for (int row = first; row < end; ++row) std::memcpy(to + row * size, from + row * stride, size);
      });
    }
  }
}

void PackedMatrix::read_row(int row, float* values) const {
  if (!strips_) return dequantize(table_.type, table_.row(row), {values, static_cast<size_t>(columns)});
  const std::byte* packed = strip(row / kStripRows);
  for (int column = 0; column < columns; column += layout_.values, packed += layout_.bytes * kStripRows) {
    std::byte block[kMaxBlockBytes];
    for_each_field(layout_, [&](int at, auto size) {
      std::memcpy(block + at, packed + at * kStripRows + row % kStripRows * size, size);
    });
    if (type() == kWideLayout.type) {
      decode_wide(block, values + column);
    } else {
      dequantize(type(), block, {values + column, static_cast<size_t>(layout_.values)});
    }
  }
}

}  // namespace rushlight::cpu
