#include "backend/cpu/cpu_backend.h"

#include "backend/cpu/attention_ops.h"
#include "backend/cpu/mixture.h"
#include "backend/cpu/packed_matrix.h"
#include "backend/cpu/products.h"
#include "backend/cpu/recurrent_ops.h"
#include "backend/host_backend.h"
#include "base/thread_pool.h"

namespace rushlight::cpu {
namespace {

// Fewer rows than this are not worth handing to another thread.
constexpr int kRowsPerTask = 8;

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(const Kernels& kernels, int threads, int kv_bits)
      : kernels_(kernels),
        threads_(threads),
        attention_(kernels, threads, kv_bits),
        products_(kernels, threads),
        mixture_(kernels, threads) {}

  std::string_view name() const override { return kernels_.name; }

  std::shared_ptr<const Matrix> prepare(const Tensor& tensor, Use use) override {
    return std::make_shared<PackedMatrix>(tensor, use, threads_);
  }

  size_t matrix_bytes(const Tensor& tensor, Use use) const override {
    return PackedMatrix::bytes_for(tensor, use);
  }

  size_t state_bytes(const Recurrence& recurrence) const override {
    return recurrent_state_bytes(recurrence);
  }

  size_t page_bytes(const Attention& attention) const override {
    return attention.kv_heads * attention_.layout(attention).bytes;
  }

  void gather(Rows out, const Matrix& table, std::span<const int> rows, float scale, Write write) override {
    const auto& matrix = static_cast<const PackedMatrix&>(table);
    for_each_row(out.count, [&](int row) {
      thread_local std::vector<float> values;
      values.resize(matrix.padded_columns());
      matrix.read_row(rows[row], values.data());
      kernels_.gate(out[row], values.data(), nullptr, out.width, Activation::kNone, scale, write);
    });
  }

  void norm(Rows out, Rows in, const Norm& norm, Write write) override {
    for_each_row(in.count, [&, view = view_of(norm)](int row) {
      for (int at = 0; at < in.width; at += view.width) {
        kernels_.norm(out[row] + at, in[row] + at, view, write);
      }
    });
  }

  void linear(Rows out, Rows in, const Linear& linear, Write write) override {
    for (int slice = 0; slice < linear.parts[0]->slices; ++slice) {
      products_.add(out.columns(slice * linear.output_step, linear.outputs()),
                    in.columns(slice * linear.input_step, in.width), linear, nullptr, write, slice);
    }
    products_.run();
  }

  void gated_linear(Rows out, Rows in, const Linear& gate, const Linear& up) override {
    products_.add(out, in, up, &gate, Write::kReplace);
    products_.run();
  }

  void rope_store(const Heads& heads, Rows angles, const Attention& attention, const Batch& batch) override {
    attention_.store(heads, angles, attention, batch);
  }

  void attention(Rows out, Rows queries, const Attention& attention, const Batch& batch,
                 const RelativeScores& relative) override {
    attention_.attend(out, queries, attention, batch, relative);
  }

  void pool(Rows out, Rows in, std::span<const RowRange> ranges) override {
    for_each_row(out.count, [&](int row) {
      const auto [first, count] = ranges[row];
      for (int index = 0; index < count; ++index) {
        kernels_.gate(out[row], in[first + index], nullptr, in.width, Activation::kNone, 1.0F / count,
                      index == 0 ? Write::kReplace : Write::kAdd);
      }
    });
  }

  void gate(Rows out, Rows in, Rows gates, Activation activation, float scale, Write write) override {
    for_each_row(in.count, [&](int row) {
      float factor = scale;
      if (gates.width == 1) kernels_.gate(&factor, &scale, gates[row], 1, activation, 1, Write::kReplace);
      kernels_.gate(out[row], in[row], gates.width > 1 ? gates[row] : nullptr, in.width, activation, factor,
                    write);
    });
  }

  void experts(Rows out, Rows in, Rows router_logits, const Experts& experts, Write write) override {
    mixture_.run(products_, out, in, router_logits, experts, write);
  }

  void causal_conv(Rows channels, const Convolution& convolution, const Batch& batch) override {
    run_convolution(kernels_, threads_, channels, convolution, batch);
  }

  void recurrence(Rows out, const Heads& heads, Rows steps, Rows strengths, const Recurrence& recurrence,
                  const Batch& batch) override {
    run_recurrence(kernels_, threads_, out, heads, steps, strengths, recurrence, batch);
  }

 private:
  template <class Work>
  void for_each_row(int count, const Work& work) const {
    parallel_for(threads_, divide_up(count, kRowsPerTask), [&](int task) {
      for (int row = task * kRowsPerTask; row < std::min(count, (task + 1) * kRowsPerTask); ++row) work(row);
    });
  }

  const Kernels& kernels_;
  int threads_;
  AttentionOps attention_;
  Products products_;
  Mixture mixture_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Kernels& kernels, int threads, int kv_bits) {
  return std::make_unique<CpuBackend>(kernels, threads, kv_bits);
}

}  // namespace rushlight::cpu
