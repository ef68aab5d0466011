#include "backend/cpu/products.h"

#include <algorithm>

#include "base/on_exit.h"
#include "base/thread_pool.h"

namespace rushlight::cpu {
namespace {

constexpr int kTokensPerInputTask = 4;

// The job that a task belongs to.
template <class Job>
const Job& job_of(const std::vector<Job>& jobs, int task) {
  return *std::prev(std::ranges::upper_bound(jobs, task, {}, &Job::first_task));
}

}  // namespace

Products::Factor Products::make_factor(Rows in, const int* rows, const Linear& linear, size_t part, int slice,
                                       int first_row) {
  const auto& matrix = static_cast<const PackedMatrix&>(*linear.parts[part]);
  const ProductKernels kernels = kernels_.product(matrix.type());
  // Products of one source are added together, so only the latest inputs can be shared.
  auto shared = inputs_.rbegin();
  const auto same_source = [&] {
    return shared != inputs_.rend() && shared->source.data == in.data && shared->rows == rows;
  };
  while (same_source() && shared->format.quantize != kernels.quantize) ++shared;
  if (!same_source()) {
    inputs_.push_back({in, rows, kernels, needed_bytes_, input_tasks_});
    needed_bytes_ += kernels.token_bytes * in.count * divide_up(in.width, kChunkColumns);
    input_tasks_ += divide_up(in.count, kTokensPerInputTask);
    shared = inputs_.rbegin();
  }
  return {.matrix = &matrix,
          .first_strip = slice * matrix.strips(),
          .kernels = kernels,
          .input = static_cast<int>(inputs_.rend() - shared) - 1,
          .bias = linear.bias ? linear.bias.get() + slice * matrix.rows + first_row : nullptr,
          .scale = linear.scale,
          .activation = linear.activation};
}

void Products::add(Rows out, Rows in, const Linear& linear, const Linear* gate, Write write, int slice,
                   const int* rows) {
  if (out.count == 0) return;
  in = in.slice(0, out.count).columns(0, linear.parts[0]->columns);
  // Runs of tokens are of one length and outermost, so that each thread keeps to the tokens that are in its
  // cache.
  const int run = round_up(divide_up(in.count, divide_up(in.count, kMaxStripTokens)), kTokenMultiple);
  for (int first_token = 0; first_token < in.count; first_token += run) {
    const Rows tokens = out.slice(first_token, std::min(run, in.count - first_token));
    int first_row = 0;
    for (size_t part = 0; part < linear.parts.size(); ++part) {
      const Factor factor = make_factor(in, rows, linear, part, slice, first_row);
      products_.push_back({.factor = factor,
                           .gate = gate ? make_factor(in, rows, *gate, part, slice, first_row) : Factor{},
                           .out = tokens.columns(first_row, factor.matrix->rows),
                           .write = write,
                           .first_token = first_token,
                           .first_task = product_tasks_});
      product_tasks_ += factor.matrix->strips();
      first_row += factor.matrix->rows;
    }
  }
}

QuantizedInput Products::quantized(const Input& input, int first_token) const {
  return {.data = buffer_.get() + input.offset + first_token * input.format.token_bytes,
          .chunk_stride = input.source.count * input.format.token_bytes,
          .columns = input.source.width};
}

void Products::multiply(const Product& product, int strip) const {
  const int first_row = strip * kStripRows;
  const Rows out = product.out.columns(first_row, std::min(kStripRows, product.out.width - first_row));
  alignas(64) float sums[kMaxStripTokens * kStripRows];
  alignas(64) float gates[kMaxStripTokens * kStripRows];
  const auto compute = [&](const Factor& factor, float* into, Rows results, const float* factors,
                           Write write) {
    factor.kernels.multiply(factor.matrix->strip(factor.first_strip + strip),
                            quantized(inputs_[factor.input], product.first_token), out.count, into);
    const float* bias = factor.bias ? factor.bias + first_row : nullptr;
    kernels_.finish(results, into, {bias, factor.scale, factor.activation, factors, write});
  };
  if (product.gate.matrix) {
    compute(product.gate, gates, {gates, out.count, out.width, kStripRows}, nullptr, Write::kReplace);
  }
  compute(product.factor, sums, out, product.gate.matrix ? gates : nullptr, product.write);
}

void Products::run() {
  // The list is emptied however this ends, so that a failed allocation leaves nothing for the next call.
  const OnExit reset([&] {
    inputs_.clear();
    products_.clear();
    needed_bytes_ = input_tasks_ = product_tasks_ = 0;
  });
  if (needed_bytes_ > buffer_bytes_) {
    buffer_ = allocate_pages(2 * needed_bytes_);
    buffer_bytes_ = 2 * needed_bytes_;
  }

  parallel_for(threads_, input_tasks_, [&](int task) {
    const Input& input = job_of(inputs_, task);
    const int first = (task - input.first_task) * kTokensPerInputTask;
    for (int token = first; token < std::min(input.source.count, first + kTokensPerInputTask); ++token) {
      input.format.quantize(input.source[input.rows ? input.rows[token] : token], quantized(input, token));
    }
  });

  parallel_for(threads_, product_tasks_, [&](int task) {
    const Product& product = job_of(products_, task);
    multiply(product, task - product.first_task);
  });
}

}  // namespace rushlight::cpu
