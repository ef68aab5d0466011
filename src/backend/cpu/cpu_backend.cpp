#include "backend/cpu/cpu_backend.h"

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

NormView view_of(const Norm& norm) {
  return {norm.width, norm.epsilon, norm.centered, norm.weight.get(), norm.bias.get()};
}

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(const Kernels& kernels, int threads, int kv_bits)
      : kernels_(kernels),
        threads_(threads),
        kv_bits_(kv_bits),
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
    return attention.kv_heads * head_layout(attention).bytes;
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
    const int group = attention.heads / attention.kv_heads;
    // A task stays within a page, so that no two threads write one of its lines.
    split(batch, kPageTokens);
    for_each_piece(attention.kv_heads, [&](const Piece& piece, int kv_head) {
      const auto part_of = [&](Rows rows, int size) {
        return rows.data ? rows.slice(piece.first_row, piece.rows).columns(kv_head * size, size) : Rows{};
      };
      std::byte* page = piece.sequence->pages[attention.page_group][piece.first_position / kPageTokens].get();
      kernels_.store(
          {.attention = &attention,
           .layout = head_layout(attention),
           .query_norm = view_of(attention.query_norm),
           .key_norm = view_of(attention.key_norm),
           .value_norm = view_of(attention.value_norm),
           .heads = {part_of(heads.queries, group * attention.key_size),
                     part_of(heads.keys, attention.key_size), part_of(heads.values, attention.value_size)},
           .angles = angles.slice(piece.first_row, piece.rows),
           .head = page + head_offset(attention, kv_head),
           .first_slot = piece.first_position % kPageTokens});
    });
  }

  void attention(Rows out, Rows queries, const Attention& attention, const Batch& batch,
                 const RelativeScores& relative) override {
    // The heads that share keys go together, so that the keys are read once, unless threads would idle.
    const int group = attention.heads / attention.kv_heads;
    int heads = std::min(group, kMaxAttentionRows);
    while (heads > 1 && (group % heads != 0 || attention.heads / heads * queries.count < threads_)) --heads;
    split(batch, static_cast<int>(std::bit_floor(static_cast<unsigned>(kMaxAttentionRows / heads))));

    pages_.clear();
    first_pages_.clear();
    for (const Batch::Sequence& sequence : batch.sequences) {
      first_pages_.push_back(pages_.size());
      for (const Memory& page : sequence.pages[attention.page_group]) pages_.push_back(page.get());
    }
    for_each_piece(attention.heads / heads, [&](const Piece& piece, int part) {
      const int head = part * heads;
      const auto heads_of = [&](Rows rows, int size) {
        return rows.slice(piece.first_row, piece.rows).columns(head * size, heads * size);
      };
      const auto of_head = [&](const Vector& table, int size) {
        return table ? table.get() + head * size : nullptr;
      };
      const int buckets = relative.of_keys.width / attention.heads;
      const auto scores_from = [&](Rows scores, int row) {
        return scores.data ? scores.slice(row, scores.count - row).columns(head * buckets, buckets) : Rows{};
      };
      kernels_.attend({.attention = &attention,
                       .layout = head_layout(attention),
                       .sinks = of_head(attention.sinks, 1),
                       .distance_bias = of_head(attention.distance_bias, 2 * attention.reach + 1),
                       .distance_buckets = attention.distance_buckets.get(),
                       .pages = &pages_[first_pages_[piece.sequence - batch.sequences.data()]],
                       .offset = head_offset(attention, head / group),
                       .first_position = piece.first_position,
                       .length = piece.sequence->length(),
                       .heads = heads,
                       .queries = heads_of(queries, attention.key_size),
                       .out = heads_of(out, attention.value_size),
                       .relative = {scores_from(relative.of_queries, piece.first_row),
                                    scores_from(relative.of_keys, piece.sequence->first_row)}});
    });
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
  // Consecutive rows of one sequence.
  struct Piece {
    const Batch::Sequence* sequence;
    int first_row;
    int rows;
    int first_position;
  };

  HeadLayout head_layout(const Attention& attention) const {
    return {attention.key_size, attention.value_size, kv_bits_};
  }
  size_t head_offset(const Attention& attention, int kv_head) const {
    return attention.page_offset + kv_head * head_layout(attention).bytes;
  }

  // Cuts the batch into `pieces_`, at each position that `period` divides.
  void split(const Batch& batch, int period) {
    pieces_.clear();
    for (const Batch::Sequence& sequence : batch.sequences) {
      for (int done = 0; done < sequence.rows; done += pieces_.back().rows) {
        const int position = sequence.first_position + done;
        pieces_.push_back({&sequence, sequence.first_row + done,
                           std::min(sequence.rows - done, period - position % period), position});
      }
    }
  }

  // Tasks go by sequence, so that a thread keeps to the tokens in its cache, and then by `part`, so that its
  // neighbouring tasks read the same keys.
  template <class Work>
  void for_each_piece(int parts, const Work& work) const {
    parallel_for(threads_, parts * static_cast<int>(pieces_.size()), [&](int task) {
      const auto pieces =
          std::ranges::equal_range(pieces_, pieces_[task / parts].sequence, {}, &Piece::sequence);
      const auto count = static_cast<int>(pieces.size());
      const auto index = static_cast<int>(task - (pieces.begin() - pieces_.begin()) * parts);
      work(pieces[index % count], index / count);
    });
  }

  template <class Work>
  void for_each_row(int count, const Work& work) const {
    parallel_for(threads_, divide_up(count, kRowsPerTask), [&](int task) {
      for (int row = task * kRowsPerTask; row < std::min(count, (task + 1) * kRowsPerTask); ++row) work(row);
    });
  }

  const Kernels& kernels_;
  int threads_;
  int kv_bits_;
  Products products_;
  Mixture mixture_;
  std::vector<Piece> pieces_;
  std::vector<const std::byte*> pages_;  // Every sequence's page table, end to end.
  std::vector<size_t> first_pages_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Kernels& kernels, int threads, int kv_bits) {
  return std::make_unique<CpuBackend>(kernels, threads, kv_bits);
}

}  // namespace rushlight::cpu
