#include "backend/cuda/cuda_backend.h"

#include "backend/cuda/products.h"
#include "backend/cuda/weights.h"

namespace rushlight::cuda {
namespace {

constexpr int kFloatBytes = sizeof(float);
constexpr int kMostSplits = 32;

static_assert(sizeof(Attend::Shared) + kFragment * (kMaxHeadSize + 16) * 2 <= 48 * 1024,
              "A block gets more shared memory than this only by asking, and not on every GPU.");

Pages pages_for(const Attention& attention, std::byte* const* table = nullptr) {
  return {table,
          attention.page_offset,
          attention.heads,
          attention.kv_heads,
          attention.key_size,
          attention.value_size};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(Opener open, int threads, std::atomic<size_t>& unsent)
      : owner_(std::make_shared<Queue>(std::move(open))), threads_(threads), unsent_(unsent) {}

  std::string_view name() const override { return "cuda"; }

  std::shared_ptr<const Matrix> prepare(const Tensor& tensor, Use use) override {
    return std::make_shared<DeviceMatrix>(tensor, use, threads_, unsent_);
  }
  Vector prepare_vector(std::span<const float> values) override { return make_vector(values); }
  Memory allocate(size_t bytes) override { return queue_.allocate(bytes); }

  size_t matrix_bytes(const Tensor& tensor, Use use) const override {
    return DeviceMatrix::bytes_for(tensor, use);
  }
  size_t page_bytes(const Attention& attention) const override {
    return attention.kv_heads * pages_for(attention).head_bytes();
  }
  size_t state_bytes(const Recurrence& recurrence) const override {
    return sizeof(float) * recurrence.heads * recurrence.key_size * recurrence.value_size;
  }

  Backend& host() override { return *host_; }

  void upload(Rows out, const float* host) override {
    const size_t count = static_cast<size_t>(out.count) * out.width;
    const Queue::Staged staged = queue_.reserve(count * sizeof(float));
    std::copy_n(host, count, reinterpret_cast<float*>(staged.host));
    const Rows in = {reinterpret_cast<float*>(staged.device), out.count, out.width,
                     static_cast<size_t>(out.width)};
    gate(out, in, {}, Activation::kNone, 1, Write::kReplace);
  }

  Rows download(Rows in) override {
    const size_t floats = in.count > 0 ? (in.count - 1) * in.stride + in.width : 0;
    in.data =
        reinterpret_cast<float*>(queue_.fetch(reinterpret_cast<std::byte*>(in.data), floats * sizeof(float)));
    return in;
  }

  void copy(std::byte* out, const std::byte* in, size_t bytes) override { queue_.copy(out, in, bytes); }

  void gather(Rows out, const Matrix& table, std::span<const int> rows, float scale, Write write) override {
    queue_.add({Gather{out, on_device(queue_, table), queue_.stage(rows), scale, merge_for(write)},
                over(out.count, divide_up(out.width, kGroup))});
  }

  void keep(Rows activations, std::span<const int> rows) override {
    queue_.add({Keep{activations, queue_.stage(rows), rows.size()}, over(1, activations.width)});
  }

  void norm(Rows out, Rows in, const Norm& norm, Write write) override {
    const int warps = std::min(kMaxWarps, divide_up(norm.width, 8 * kLanes));
    queue_.add({Normalize{out, in, view_of(norm), merge_for(write)},
                {in.count, in.width / norm.width, 1, warps * kLanes, warps * kFloatBytes}});
  }

  void linear(Rows out, Rows in, const Linear& linear, Write write) override {
    products_.linear(out, in, {{linear, merge_for(write)}});
  }

  void gated_linear(Rows out, Rows in, const Linear& gate, const Linear& up) override {
    products_.linear(out, in, {{gate, Merge::kReplace}, {up, Merge::kMultiply}});
  }

  void rope_store(const Heads& heads, Rows angles, const Attention& attention, const Batch& batch) override {
    const auto [pages, places] = locate(attention, batch);
    queue_.add(
        {RopeStore{pages, places, heads.queries, heads.keys, heads.values, angles,
                   view_of(attention.query_norm), view_of(attention.key_norm), view_of(attention.value_norm),
                   attention.rotary_size, attention.pairing},
         {static_cast<int>(places_.size()), attention.heads + (heads.keys.data ? 2 * attention.kv_heads : 0),
          1, kLanes, std::max(attention.key_size, attention.value_size) * kFloatBytes}});
  }

  void attention(Rows out, Rows queries, const Attention& attention, const Batch& batch,
                 const RelativeScores& relative) override {
    const auto [pages, places] = locate(attention, batch);
    if (places_.empty()) return;
    tiles_.clear();
    for (int first = 0; const Batch::Sequence& sequence : batch.sequences) {
      const int end = first + sequence.rows * (attention.heads / attention.kv_heads);
      for (; first < end; first += tiles_.back().count)
        tiles_.push_back({first, std::min(kFragment, end - first)});
    }

    // Few queries fill the GPU by sharing out their keys. Lengths play no part, so a graph outlasts a page.
    Shape shape = {static_cast<int>(tiles_.size()),
                   attention.kv_heads * divide_up(attention.value_size, Attend::kValues), 1,
                   Attend::kThreads};
    shape.z = std::clamp(2 * queue_.multiprocessors() / shape.x / shape.y, 1, kMostSplits);
    const size_t floats = shape.z * places_.size() * attention.heads * (attention.value_size + 2);
    const Partials partials = {partials_.get<float>(queue_, floats), shape.z,
                               static_cast<int>(places_.size())};
    const Attend attend = {partials,
                           pages,
                           places,
                           queue_.stage<QueryTile>(tiles_),
                           queries,
                           relative,
                           on_device(queue_, attention.distance_bias),
                           on_device(queue_, attention.distance_buckets),
                           static_cast<size_t>(attention.reach),
                           attention.scale,
                           attention.soft_cap};
    shape.shared_bytes = int{sizeof(Attend::Shared)} + kFragment * attend.query_stride() * 2;
    queue_.add({attend, shape});
    queue_.add({MergePartials{out, partials, places, on_device(queue_, attention.sinks), attention.heads,
                              attention.value_size},
                over(partials.places, attention.heads * attention.value_size)});
  }

  void pool(Rows out, Rows in, std::span<const RowRange> ranges) override {
    queue_.add({Pool{out, in, queue_.stage(ranges)}, over(out.count, out.width)});
  }

  void gate(Rows out, Rows in, Rows gates, Activation activation, float scale, Write write) override {
    queue_.add({Gate{out, readable(in), readable(gates), activation, scale, merge_for(write)},
                over(in.count, in.width)});
  }

  void clamp(Rows out, Rows in, float low, float high) override {
    queue_.add({Clamp{out, in, low, high}, over(in.count, in.width)});
  }

  void experts(Rows out, Rows in, Rows router_logits, const Experts& experts, Write write) override {
    products_.experts(out, in, router_logits, experts, merge_for(write));
  }

  void causal_conv(Rows channels, const Convolution& convolution, const Batch& batch) override {
    const Run* runs = runs_of(batch);
    queue_.add(
        {Convolve{channels, runs, on_device(queue_, convolution.weights), on_device(queue_, convolution.bias),
                  convolution.state_offset / sizeof(float), static_cast<size_t>(convolution.taps)},
         over(static_cast<int>(runs_.size()), channels.width)});
  }

  void recurrence(Rows out, const Heads& heads, Rows steps, Rows strengths, const Recurrence& recurrence,
                  const Batch& batch) override {
    const Run* runs = runs_of(batch);
    queue_.add({Recur{out, heads.queries, heads.keys, heads.values, steps, strengths, runs,
                      on_device(queue_, recurrence.rates), on_device(queue_, recurrence.step_bias),
                      on_device(queue_, recurrence.skips), recurrence.state_offset / sizeof(float),
                      recurrence.key_heads, recurrence.key_size, recurrence.value_size, recurrence.tiled},
                {out.width, static_cast<int>(runs_.size()), 1, kLanes, recurrence.key_size * kFloatBytes}});
  }

 private:
  // Rows with no stride repeat a Vector, and so point to the host.
  Rows readable(Rows rows) {
    if (rows.data && rows.stride == 0) {
      rows.data = const_cast<float*>(queue_.stage<float>({rows.data, static_cast<size_t>(rows.width)}));
    }
    return rows;
  }

  NormView view_of(const Norm& norm) {
    return {on_device(queue_, norm.weight), on_device(queue_, norm.bias), norm.width, norm.epsilon,
            norm.centered};
  }

  // Also fills `places_`.
  std::pair<Pages, const Place*> locate(const Attention& attention, const Batch& batch) {
    places_.clear();
    table_.clear();
    for (const Batch::Sequence& sequence : batch.sequences) {
      for (int index = 0; index < sequence.rows; ++index) {
        const int position = sequence.first_position + index;
        places_.push_back({sequence.first_row + index, position, attention.first_visible(position),
                           attention.last_visible(position, sequence.length()),
                           static_cast<int>(table_.size()), position + 1 == sequence.length()});
      }
      for (const Memory& page : sequence.pages[attention.page_group]) table_.push_back(page.get());
    }
    return {pages_for(attention, queue_.stage<std::byte*>(table_)), queue_.stage<Place>(places_)};
  }

  // Also fills `runs_`.
  const Run* runs_of(const Batch& batch) {
    runs_.clear();
    for (const Batch::Sequence& sequence : batch.sequences) {
      if (sequence.rows == 0) continue;
      runs_.push_back({reinterpret_cast<float*>(sequence.state), sequence.first_row, sequence.rows,
                       static_cast<size_t>(sequence.first_position)});
    }
    return queue_.stage<Run>(runs_);
  }

  std::shared_ptr<Queue> owner_;  // Its allocations share it.
  Queue& queue_ = *owner_;
  int threads_;
  std::atomic<size_t>& unsent_;
  std::unique_ptr<Backend> host_ = make_backend("", threads_);
  Products products_{queue_};
  Workspace partials_;
  std::vector<Place> places_;
  std::vector<std::byte*> table_;
  std::vector<QueryTile> tiles_;
  std::vector<Run> runs_;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(Opener open, int threads, std::atomic<size_t>& unsent) {
  return std::make_unique<CudaBackend>(std::move(open), threads, unsent);
}

}  // namespace rushlight::cuda
