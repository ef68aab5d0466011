#include "backend/cpu/packed_matrix.h"

#include <cstring>

#include "base/thread_pool.h"
#include "formats/dequantize.h"
#include "formats/quantize.h"
#include "formats/tensor_views.h"

namespace rushlight::cpu {
namespace {

// Bytes of the file that a thread packs before it releases them.
constexpr size_t kTaskBytes = size_t{4} << 20;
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
  for (int index = 0; index < kBlockColumns; ++index) {
    values[index] = scale * static_cast<float>(codes[index]);
  }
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
  if (use.quantize) return layout_of(*use.quantize);
  return layout_of(tensor.type).quantized() ? layout_of(tensor.type) : kWideLayout;
}

}  // namespace

size_t PackedMatrix::bytes_for(const Tensor& tensor, Backend::Use use) {
  const size_t rows =
      static_cast<size_t>(tensor.slices()) * round_up(tensor.rows() / tensor.slices(), kStripRows);
  return use.multiplied ? rows * held_layout(tensor, use).bytes_for(round_up(tensor.columns(), kBlockColumns))
                        : 0;
}

PackedMatrix::PackedMatrix(const Tensor& tensor, Backend::Use use, int threads)
    : layout_(held_layout(tensor, use)) {
  slices = tensor.slices();
  rows = tensor.rows() / slices;
  columns = tensor.columns();
  if (!use.multiplied) {
    table_ = tensor;
    return;
  }
  strips_ = allocate_pages(bytes_for(tensor, use));
  const int all = slices * strips();
  const int per_task = std::min(static_cast<int>(divide_up(kTaskBytes, tensor.row_bytes() * kStripRows)),
                                divide_up(all, threads));
  parallel_for(threads, divide_up(all, per_task), [&](int task) {
    const int first = task * per_task;
    const int end = std::min(all, first + per_task);
    std::vector<std::byte> read;
    std::vector<std::byte> converted;
    for (int index = first; index < end; ++index) pack_strip(tensor, index, read, converted);
    slice_rows(tensor, first_row_of(first), first_row_of(end) - first_row_of(first)).release();
  });
}

int PackedMatrix::first_row_of(int strip) const {
  return strip / strips() * rows + strip % strips() * kStripRows;
}

void PackedMatrix::pack_strip(const Tensor& tensor, int index, std::vector<std::byte>& read,
                              std::vector<std::byte>& converted) {
  const int count = first_row_of(index + 1) - first_row_of(index);
  const size_t stride = row_bytes();
  const std::byte* source = tensor.read_rows(first_row_of(index), count, read);
  if (!layout_of(tensor.type).quantized() || tensor.type != type()) {
    converted.resize(kStripRows * stride);
    std::vector<float> values(padded_columns());
    for (int row = 0; row < count; ++row) {
      dequantize(tensor.type, source + row * tensor.row_bytes(), std::span(values).first(columns));
      std::byte* blocks = &converted[row * stride];
      type() == kWideLayout.type ? encode_wide(values, blocks) : quantize(type(), values, blocks);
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
  if (std::vector<std::byte> buffer; !strips_) {
    return dequantize(table_.type, table_.read_rows(row, 1, buffer), {values, static_cast<size_t>(columns)});
  }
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
