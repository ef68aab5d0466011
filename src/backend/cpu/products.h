#pragma once

#include <vector>

#include "backend/cpu/kernels.h"
#include "backend/cpu/packed_matrix.h"

namespace rushlight::cpu {

// Collects matrix products and runs them together: one parallel region quantizes their inputs, and
// one more multiplies every strip of every matrix.
class Products {
 public:
  Products(const Kernels& kernels, int threads) : kernels_(kernels), threads_(threads) {}

  // out = linear(in), times gate(in) if there is a gate, with one slice of their matrices.
  // With `rows`, out[i] comes from in[rows[i]].
  void add(Rows out, Rows in, const Linear& linear, const Linear* gate, Write write, int slice = 0,
           const int* rows = nullptr);
  void run();

 private:
  struct Input {
    Rows source;
    const int* rows;
    ProductKernels format;
    size_t offset;  // In `buffer_`.
    int first_task;
  };
  struct Factor {
    const PackedMatrix* matrix = nullptr;
    int first_strip = 0;
    ProductKernels kernels{};
    int input = 0;
    const float* bias = nullptr;
    float scale = 1;
    Activation activation = Activation::kNone;
  };
  struct Product {
    Factor factor;
    Factor gate;
    Rows out;
    Write write;
    int first_token;
    int first_task;
  };

  Factor make_factor(Rows in, const int* rows, const Linear& linear, size_t part, int slice, int first_row);
  QuantizedInput quantized(const Input& input, int first_token) const;
  void multiply(const Product& product, int strip) const;

  const Kernels& kernels_;
  int threads_;
  std::vector<Input> inputs_;
  std::vector<Product> products_;
  int input_tasks_ = 0;
  int product_tasks_ = 0;
  size_t needed_bytes_ = 0;
  size_t buffer_bytes_ = 0;
  Memory buffer_;
};

}  // namespace rushlight::cpu
