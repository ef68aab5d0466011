// Holds the CUDA back end to the tests in ../backend.

#include "backend/fixture.h"
#include "cuda/gpu.h"

namespace rushlight {
namespace {

// Those tests keep their activations on the host. This takes them to the GPU and back around each op.
class HostActivations final : public Backend {
 public:
  std::string_view name() const override { return gpu_->name(); }
  std::shared_ptr<const Matrix> prepare(const Tensor& tensor, Use use) override {
    return gpu_->prepare(tensor, use);
  }
  Vector prepare_vector(std::span<const float> values) override { return gpu_->prepare_vector(values); }
  Memory allocate(size_t bytes) override { return gpu_->allocate(bytes); }
  size_t matrix_bytes(const Tensor& tensor, Use use) const override {
    return gpu_->matrix_bytes(tensor, use);
  }
  size_t page_bytes(const Attention& attention) const override { return gpu_->page_bytes(attention); }
  size_t state_bytes(const Recurrence& recurrence) const override { return gpu_->state_bytes(recurrence); }
  void upload(Rows out, const float* host) override { gpu_->upload(out, host); }
  Rows download(Rows in) override { return gpu_->download(in); }
  void copy(std::byte* out, const std::byte* in, size_t bytes) override { gpu_->copy(out, in, bytes); }

  void gather(Rows out, const Matrix& table, std::span<const int> rows, float scale, Write write) override {
    with({&out}, [&] { gpu_->gather(out, table, rows, scale, write); });
  }
  void keep(Rows activations, std::span<const int> rows) override {
    with({&activations}, [&] { gpu_->keep(activations, rows); });
  }
  void norm(Rows out, Rows in, const Norm& norm, Write write) override {
    with({&out, &in}, [&] { gpu_->norm(out, in, norm, write); });
  }
  void linear(Rows out, Rows in, const Linear& linear, Write write) override {
    with({&out, &in}, [&] { gpu_->linear(out, in, linear, write); });
  }
  void gated_linear(Rows out, Rows in, const Linear& gate, const Linear& up) override {
    with({&out, &in}, [&] { gpu_->gated_linear(out, in, gate, up); });
  }
  void rope_store(const Heads& given, Rows angles, const Attention& attention, const Batch& batch) override {
    Heads heads = given;
    with({&heads.queries, &heads.keys, &heads.values, &angles},
         [&] { gpu_->rope_store(heads, angles, attention, batch); });
  }
  void attention(Rows out, Rows queries, const Attention& attention, const Batch& batch,
                 const RelativeScores& given) override {
    RelativeScores relative = given;
    with({&out, &queries, &relative.of_queries, &relative.of_keys},
         [&] { gpu_->attention(out, queries, attention, batch, relative); });
  }
  void pool(Rows out, Rows in, std::span<const RowRange> ranges) override {
    with({&out, &in}, [&] { gpu_->pool(out, in, ranges); });
  }
  void gate(Rows out, Rows in, Rows gates, Activation activation, float scale, Write write) override {
    with({&out, &in, &gates}, [&] { gpu_->gate(out, in, gates, activation, scale, write); });
  }
  void clamp(Rows out, Rows in, float low, float high) override {
    with({&out, &in}, [&] { gpu_->clamp(out, in, low, high); });
  }
  void experts(Rows out, Rows in, Rows logits, const Experts& experts, Write write) override {
    with({&out, &in, &logits}, [&] { gpu_->experts(out, in, logits, experts, write); });
  }
  void causal_conv(Rows channels, const Convolution& convolution, const Batch& batch) override {
    with({&channels}, [&] { gpu_->causal_conv(channels, convolution, batch); });
  }
  void recurrence(Rows out, const Heads& given, Rows steps, Rows strengths, const Recurrence& recurrence,
                  const Batch& batch) override {
    Heads heads = given;
    with({&out, &heads.queries, &heads.keys, &heads.values, &steps, &strengths},
         [&] { gpu_->recurrence(out, heads, steps, strengths, recurrence, batch); });
  }

 private:
  // Views that overlap on the host do so on the device. Others get an allocation each, with its bounds
  // checked.
  void with(std::vector<Rows*> views, const std::function<void()>& op) {
    std::erase_if(views, [](const Rows* view) { return view->stride == 0; });
    std::ranges::sort(views, {}, &Rows::data);
    std::vector<Memory> memory;
    std::vector<std::pair<float*, Rows>> copies;
    for (auto view = views.begin(); view != views.end();) {
      float* const start = (*view)->data;
      float* end = start;
      const auto first = view;
      for (; view != views.end() && (*view)->data <= end; ++view) {
        end = std::max(end, (**view)[(*view)->count - 1] + (*view)->width);
      }
      auto* data =
          reinterpret_cast<float*>(memory.emplace_back(allocate((end - start) * sizeof(float))).get());
      for (Rows* moved : std::span(first, view)) moved->data = data + (moved->data - start);
      upload(copies.emplace_back(start, Rows{data, 1, static_cast<int>(end - start)}).second, start);
    }
    op();
    for (const auto& [host, rows] : copies) std::copy_n(download(rows).data, rows.width, host);
  }

  std::unique_ptr<Backend> gpu_ = make_gpu_backend();
};

}  // namespace

std::vector<const char*> tested_backends() { return {"cuda"}; }
std::unique_ptr<Backend> make_tested_backend(const char*, int) { return std::make_unique<HostActivations>(); }

}  // namespace rushlight
