#include "models/step.h"

#include <utility>

#include "models/prompt_images.h"

namespace rushlight {

void Step::begin(const Batch& batch, const std::vector<Rope>& ropes, std::span<const Place> places) {
  batch_ = batch;
  live_.clear();
  angles_.clear();
  for (const Rope& rope : ropes) {
    host_angles_.resize(static_cast<size_t>(batch.rows()) * rope.size());
    batch.for_each_row([&](const Batch::Sequence& sequence, int row, int position) {
      const Place place = !places.empty()   ? places[row]
                          : sequence.images ? sequence.images->place(position)
                                            : Place{position, position, position};
      rope.angles(place, sequence.long_rope, host_angles_.data() + row * rope.size());
    });
    ops.upload(angles_.emplace_back(scratch(rope.size())), host_angles_.data());
  }
}

Rows Step::scratch(int width) {
  const size_t stride = padded_stride(width);
  const size_t bytes = batch_.rows() * stride * sizeof(float);
  if (live_.size() == buffers_.size()) buffers_.emplace_back();
  Buffer& buffer = buffers_[live_.size()];
  if (buffer.bytes < bytes) buffer = {ops.allocate(bytes), bytes};
  return live_.emplace_back(
      Rows{reinterpret_cast<float*>(buffer.memory.get()), batch_.rows(), width, stride});
}

Rows Step::normalized(Rows rows, const Norm& norm) {
  if (norm.width == 0) return fit(rows);
  const Rows result = scratch(rows.width);
  ops.norm(result, fit(rows), norm, Write::kReplace);
  return result;
}

Rows Step::projected(Rows rows, const Linear& linear) {
  const Rows result = scratch(linear.outputs()).slice(0, rows.count);
  ops.linear(result, rows, linear, Write::kReplace);
  return result;
}

void Step::keep_outputs() {
  kept_.clear();
  for (Batch::Sequence& sequence : batch_.sequences) {
    const int dropped = sequence.rows - sequence.outputs;
    const int skipped = sequence.outputs_lead ? 0 : dropped;
    const int first_kept = std::exchange(sequence.first_row, static_cast<int>(kept_.size())) + skipped;
    for (int index = 0; index < sequence.outputs; ++index) kept_.push_back(first_kept + index);
    sequence.first_position += skipped;
    sequence.later_positions += dropped - skipped;
    sequence.rows = sequence.outputs;
  }
  if (std::ssize(kept_) == batch_.rows()) return;
  for (size_t row = 0; row < kept_.size(); ++row) batch_.tokens[row] = batch_.tokens[kept_[row]];
  batch_.tokens.resize(kept_.size());
  for (const Rows& rows : live_) ops.keep(rows, kept_);
}

}  // namespace rushlight
