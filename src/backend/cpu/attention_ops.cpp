#include "backend/cpu/attention_ops.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/thread_pool.h"

namespace rushlight::cpu {
namespace {

// With fewer tasks than this for each thread, some would idle for a noticeable share of the time.
constexpr int kTasksPerThread = 4;
// Only steps of up to this many rows are divided by segments, which bounds the room for their tallies.
constexpr int kMaxDividedRows = 32;

// The first segment that the tokens from `first` to `last` see, and how many they see.
std::pair<int, int> visible_segments(const Attention& attention, int first, int last, int length) {
  const int segment = attention.first_visible(first) / kSegmentTokens;
  return {segment, attention.last_visible(last, length) / kSegmentTokens + 1 - segment};
}

}  // namespace

size_t AttentionOps::head_offset(const Attention& attention, int kv_head) const {
  return attention.page_offset + kv_head * layout(attention).bytes;
}

// Cuts the batch into `pieces_`, at each position that `period` divides.
void AttentionOps::split(const Batch& batch, int period) {
  pieces_.clear();
  for (const Batch::Sequence& sequence : batch.sequences) {
    for (int done = 0; done < sequence.rows; done += pieces_.back().rows) {
      const int position = sequence.first_position + done;
      pieces_.push_back({&sequence, sequence.first_row + done,
                         std::min(sequence.rows - done, period - position % period), position});
    }
  }
}

// Tasks go by sequence, so that a thread keeps to the tokens in its cache, and then by part, so that its
// neighbouring tasks read the same keys.
std::pair<const AttentionOps::Piece&, int> AttentionOps::piece_and_part(int task, int parts) const {
  const auto pieces = std::ranges::equal_range(pieces_, pieces_[task / parts].sequence, {}, &Piece::sequence);
  const auto count = static_cast<int>(pieces.size());
  const auto index = static_cast<int>(task - (pieces.begin() - pieces_.begin()) * parts);
  return {pieces[index % count], index / count};
}

void AttentionOps::store(const Heads& heads, Rows angles, const Attention& attention, const Batch& batch) {
  const int group = attention.heads / attention.kv_heads;
  // A task stays within a page, so that no two threads write one of its lines.
  split(batch, kPageTokens);
  parallel_for(threads_, attention.kv_heads * static_cast<int>(pieces_.size()), [&](int task) {
    const auto place = piece_and_part(task, attention.kv_heads);
    const Piece& piece = place.first;
    const int kv_head = place.second;
    const auto part_of = [&](Rows rows, int size) {
      return rows.data ? rows.slice(piece.first_row, piece.rows).columns(kv_head * size, size) : Rows{};
    };
    std::byte* page = piece.sequence->pages[attention.page_group][piece.first_position / kPageTokens].get();
    kernels_.store(
        {.attention = &attention,
         .layout = layout(attention),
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

void AttentionOps::list_pages(const Attention& attention, const Batch& batch) {
  pages_.clear();
  first_pages_.clear();
  for (const Batch::Sequence& sequence : batch.sequences) {
    first_pages_.push_back(pages_.size());
    for (const Memory& page : sequence.pages[attention.page_group]) pages_.push_back(page.get());
  }
}

template <class MakeTask>
void AttentionOps::attend_by_segments(int count, const MakeTask& make_task) {
  const auto floats_of = [](const AttentionTask& task) {
    return task.layout.tally_floats * task.queries.count * task.heads * task.segments;
  };
  tasks_.clear();
  segments_.clear();
  size_t bytes = 0;
  for (int index = 0; index < count; ++index) {
    const AttentionTask& task = tasks_.emplace_back(make_task(index));
    for (int segment = 0; segment < task.segments; ++segment) segments_.emplace_back(index, segment);
    bytes += floats_of(task) * sizeof(float);
  }
  if (bytes > tally_bytes_) {
    tallies_ = allocate_pages(2 * bytes);
    tally_bytes_ = 2 * bytes;
  }
  auto* room = reinterpret_cast<float*>(tallies_.get());
  for (AttentionTask& task : tasks_) task.tallies = std::exchange(room, room + floats_of(task));

  parallel_for(threads_, static_cast<int>(segments_.size()), [&](int index) {
    AttentionTask task = tasks_[segments_[index].first];
    task.own_segment = segments_[index].second;
    kernels_.attend(task);
  });
  parallel_for(threads_, count, [&](int index) { kernels_.merge_segments(tasks_[index]); });
}

void AttentionOps::attend(Rows out, Rows queries, const Attention& attention, const Batch& batch,
                          const RelativeScores& relative) {
  int segments = 0;
  for (const Batch::Sequence& sequence : batch.sequences) {
    const int last = sequence.first_position + sequence.rows - 1;
    if (sequence.rows > 0)
      segments += visible_segments(attention, sequence.first_position, last, sequence.length()).second;
  }
  // The heads that share keys go together, so that the keys are read once, unless threads would idle.
  const int group = attention.heads / attention.kv_heads;
  const int most_rows = std::min<int>(kMaxAttentionRows, kMaxTallyFloats / layout(attention).tally_floats);
  const int ways = queries.count > kMaxDividedRows ? queries.count : segments;
  int heads = std::min(group, most_rows);
  while (heads > 1 && (group % heads != 0 || attention.heads / heads * ways < threads_)) --heads;
  split(batch, static_cast<int>(std::bit_floor(static_cast<unsigned>(most_rows / heads))));
  list_pages(attention, batch);

  const int parts = attention.heads / heads;
  const auto make_task = [&](int index) -> AttentionTask {
    const auto place = piece_and_part(index, parts);
    const Piece& piece = place.first;
    const int head = place.second * heads;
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
    const auto [first_segment, count] = visible_segments(
        attention, piece.first_position, piece.first_position + piece.rows - 1, piece.sequence->length());
    return {.attention = &attention,
            .layout = layout(attention),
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
                         scores_from(relative.of_keys, piece.sequence->first_row)},
            .first_segment = first_segment,
            .segments = count};
  };
  const int count = parts * static_cast<int>(pieces_.size());
  if (threads_ > 1 && count < kTasksPerThread * threads_ && queries.count <= kMaxDividedRows &&
      segments > std::ssize(batch.sequences)) {
    return attend_by_segments(count, make_task);
  }
  parallel_for(threads_, count, [&](int index) { kernels_.attend(make_task(index)); });
}

}  // namespace rushlight::cpu
