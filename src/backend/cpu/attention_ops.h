#pragma once

#include <vector>

#include "backend/batch.h"
#include "backend/cpu/kernels.h"

namespace rushlight::cpu {

// Divides storing keys, and attending to them, into tasks.
class AttentionOps {
 public:
  AttentionOps(const Kernels& kernels, int threads, int kv_bits)
      : kernels_(kernels), threads_(threads), kv_bits_(kv_bits) {}

  HeadLayout layout(const Attention& attention) const {
    return {attention.key_size, attention.value_size, kv_bits_};
  }
  void store(const Heads& heads, Rows angles, const Attention& attention, const Batch& batch);
  void attend(Rows out, Rows queries, const Attention& attention, const Batch& batch,
              const RelativeScores& relative);

 private:
  // Consecutive rows of one sequence.
  struct Piece {
    const Batch::Sequence* sequence;
    int first_row;
    int rows;
    int first_position;
  };

  size_t head_offset(const Attention& attention, int kv_head) const;
  void split(const Batch& batch, int period);
  std::pair<const Piece&, int> piece_and_part(int task, int parts) const;
  void list_pages(const Attention& attention, const Batch& batch);
  template <class MakeTask>
  void attend_by_segments(int count, const MakeTask& make_task);

  const Kernels& kernels_;
  int threads_;
  int kv_bits_;
  std::vector<Piece> pieces_;
  std::vector<const std::byte*> pages_;  // Every sequence's page table, end to end.
  std::vector<size_t> first_pages_;
  std::vector<AttentionTask> tasks_;
  std::vector<std::pair<int, int>> segments_;  // A task's index, and one of its segments.
  Memory tallies_;
  size_t tally_bytes_ = 0;
};

}  // namespace rushlight::cpu
