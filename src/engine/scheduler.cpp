#include "engine/scheduler.h"

#include <algorithm>
#include <ranges>

#include "base/arithmetic.h"

namespace rushlight {

Scheduler::Scheduler(CacheShape shape, Limits limits, Device device)
    : shape_(std::move(shape)),
      limits_(limits),
      device_(std::move(device)),
      pool_(limits.memory, device_.allocate),
      prefixes_(shape_) {}

// The most that a sequence of this length holds at once.
size_t Scheduler::bytes_for(int length) const {
  size_t bytes = shape_.state_bytes;
  for (const CacheShape::Group& group : shape_.groups) {
    const int held = group.window > 0 ? std::min(length, group.window + limits_.rows + kPageTokens) : length;
    bytes += group.page_bytes * divide_up(held, kPageTokens);
  }
  return bytes;
}

int Scheduler::longest_sequence(int context) const {
  const auto lengths = std::views::iota(1, context + 1);
  return static_cast<int>(
      std::ranges::partition_point(lengths, [&](int length) { return bytes_for(length) <= limits_.memory; }) -
      lengths.begin());
}

void Scheduler::add(std::shared_ptr<Job> job) {
  std::vector<Token> tokens = job->prompt;
  const int answered = job->wants_every_position ? 0 : static_cast<int>(tokens.size()) - 1;
  waiting_.push_back({.job = std::move(job), .tokens = std::move(tokens), .answered = answered});
}

const Batch& Scheduler::plan() {
  drop_cancelled();
  rows_left_ = limits_.rows;
  outputs_left_ = limits_.outputs;
  for (Sequence& sequence : running_) {
    sequence.rows = 0;
    if (sequence.long_rope != outgrows_short_rope(sequence)) start(sequence);
  }
  for (Sequence& sequence : running_) {
    if (sequence.pending() == 1) assign_rows(sequence, 1);
  }
  if (rows_left_ < limits_.rows) rows_left_ = std::min(rows_left_, limits_.rows_beside_replies);
  for (Sequence& sequence : running_) {
    if (sequence.pending() > 1) assign_rows(sequence, rows_left_);
  }
  while (rows_left_ > 0 && outputs_left_ > 0 && admit_next()) assign_rows(running_.back(), rows_left_);

  batch_.tokens.clear();
  batch_.sequences.clear();
  for (const Sequence& sequence : running_) {
    if (sequence.rows == 0) continue;
    batch_.sequences.push_back({.first_row = batch_.rows(),
                                .rows = sequence.rows,
                                .first_position = sequence.cache.length,
                                .outputs = sequence.outputs,
                                .pages = sequence.cache.pages,
                                .state = sequence.cache.state.get(),
                                .long_rope = sequence.long_rope});
    const auto first = sequence.tokens.begin() + sequence.cache.length;
    batch_.tokens.insert(batch_.tokens.end(), first, first + sequence.rows);
  }
  return batch_;
}

void Scheduler::drop_cancelled() {
  for (Sequences* sequences : {&running_, &waiting_}) {
    sequences->remove_if([&](const Sequence& sequence) {
      if (!sequence.job->cancelled) return false;
      remember(sequence, false);
      sequence.job->end(nullptr);
      return true;
    });
  }
}

// A sequence starts only when all of it fits beside the others, or it would soon be put back.
bool Scheduler::admit_next() {
  if (waiting_.empty() || std::ssize(running_) >= limits_.outputs) return false;
  Sequence& sequence = waiting_.front();
  size_t promised = bytes_for(static_cast<int>(sequence.tokens.size()));
  for (const Sequence& other : running_) promised += bytes_for(static_cast<int>(other.tokens.size()) + 1);
  if (!running_.empty() && promised > limits_.memory) return false;

  running_.splice(running_.end(), waiting_, waiting_.begin());
  start(sequence);
  return true;
}

bool Scheduler::outgrows_short_rope(const Sequence& sequence) const {
  return shape_.short_rope_length > 0 && std::ssize(sequence.tokens) > shape_.short_rope_length;
}

void Scheduler::start(Sequence& sequence) {
  sequence.long_rope = outgrows_short_rope(sequence);
  sequence.cache = {.pages = std::vector<PageTable>(shape_.groups.size())};
  resume(sequence,
         prefixes_.find(sequence.prefix_key(), std::span(sequence.tokens).first(sequence.answered)));
  if (sequence.answered < std::ssize(sequence.job->prompt))
    sequence.job->cached_tokens = sequence.cache.length;
}

// Whole pages are shared. The page that the sequence goes on in, and the state, are copied.
void Scheduler::resume(Sequence& sequence, PrefixCache::Match match) {
  if (!match.cache) return;
  const SequenceCache source = *match.cache;  // Making room may evict its entry.
  SequenceCache cache{.length = match.length, .pages = source.pages};
  const int whole_pages = match.length / kPageTokens;
  for (size_t group = 0; group < shape_.groups.size(); ++group) {
    cache.pages[group].resize(whole_pages);
    std::fill_n(cache.pages[group].begin(), first_visible_page(shape_.groups[group], match.length), nullptr);
  }
  if (!evict_for(missing_bytes(cache, match.length))) return;
  sequence.cache = std::move(cache);
  grow(sequence, match.length);
  for (size_t group = 0; group < shape_.groups.size() && match.length % kPageTokens != 0; ++group) {
    device_.copy(sequence.cache.pages[group].back().get(), source.pages[group][whole_pages].get(),
                 shape_.groups[group].page_bytes);
  }
  if (source.state) device_.copy(sequence.cache.state.get(), source.state.get(), shape_.state_bytes);
}

void Scheduler::assign_rows(Sequence& sequence, int most_rows) {
  const int start = sequence.cache.length;
  int end = std::min({start + std::min(most_rows, rows_left_), start + sequence.pending(),
                      sequence.answered + outputs_left_});
  // A state can be saved only between steps.
  const int fork_point = sequence.job->fork_point;
  if (shape_.state_bytes > 0 && limits_.prefix_cache && start < fork_point) end = std::min(end, fork_point);
  if (end <= start || !grow(sequence, end)) return;
  sequence.rows = end - start;
  sequence.outputs = std::max(0, end - sequence.answered);
  rows_left_ -= sequence.rows;
  outputs_left_ -= sequence.outputs;
}

size_t Scheduler::missing_bytes(const SequenceCache& cache, int length) const {
  size_t bytes = cache.state ? 0 : shape_.state_bytes;
  for (size_t group = 0; group < shape_.groups.size(); ++group) {
    const std::ptrdiff_t pages = divide_up(length, kPageTokens) - std::ssize(cache.pages[group]);
    bytes += shape_.groups[group].page_bytes * std::max<std::ptrdiff_t>(pages, 0);
  }
  return bytes;
}

bool Scheduler::evict_for(size_t bytes) {
  while (pool_.available() < bytes) {
    if (!prefixes_.evict()) return false;
  }
  return true;
}

// Gives a sequence the memory for `length` tokens, if need be from those younger than it.
bool Scheduler::grow(Sequence& sequence, int length) {
  SequenceCache& cache = sequence.cache;
  while (!evict_for(missing_bytes(cache, length))) {
    if (&running_.back() == &sequence) return false;
    running_.back().cache = {};
    running_.back().rows = 0;
    waiting_.splice(waiting_.begin(), running_, std::prev(running_.end()));
  }
  if (shape_.state_bytes > 0 && !cache.state) cache.state = pool_.take(shape_.state_bytes);
  for (size_t group = 0; group < shape_.groups.size(); ++group) {
    PageTable& table = cache.pages[group];
    while (std::ssize(table) * kPageTokens < length)
      table.push_back(pool_.take(shape_.groups[group].page_bytes));
  }
  return true;
}

bool Scheduler::step_wanted() const {
  return std::ranges::any_of(
      running_, [](const Sequence& sequence) { return sequence.rows > 0 && !sequence.job->cancelled; });
}

void Scheduler::commit(Rows logits) {
  int first_output = 0;
  for (auto next = running_.begin(); next != running_.end();) {
    const auto sequence = next++;
    if (sequence->rows == 0) continue;
    std::exception_ptr error;
    bool goes_on = false;
    try {
      goes_on = take_logits(*sequence, logits.slice(first_output, sequence->outputs));
    } catch (...) {
      error = std::current_exception();
    }
    first_output += sequence->outputs;
    if (goes_on) continue;
    sequence->job->end(error);
    running_.erase(sequence);
  }
}

// Returns whether the sequence goes on.
bool Scheduler::take_logits(Sequence& sequence, Rows logits) {
  SequenceCache& cache = sequence.cache;
  const int fork_point = sequence.job->fork_point;
  const bool passes_fork = cache.length < fork_point && fork_point <= cache.length + sequence.rows;
  cache.length += sequence.rows;
  if (passes_fork) remember(sequence, true);

  for (int row = 0; row < logits.count; ++row) {
    const std::optional<Token> token = sequence.job->choose({logits[row], static_cast<size_t>(logits.width)});
    if (++sequence.answered < std::ssize(sequence.tokens)) continue;
    if (!token) {
      remember(sequence, false);
      return false;
    }
    sequence.tokens.push_back(*token);
  }
  for (size_t group = 0; group < shape_.groups.size(); ++group) {
    std::fill_n(cache.pages[group].begin(), first_visible_page(shape_.groups[group], cache.length), nullptr);
  }
  return true;
}

// A sequence that goes on will change its state, so the prefix cache gets a copy.
void Scheduler::remember(const Sequence& sequence, bool goes_on) {
  if (!limits_.prefix_cache || sequence.job->wants_every_position) return;
  SequenceCache cache = sequence.cache;
  if (goes_on && cache.state) {
    if (!evict_for(shape_.state_bytes)) return;
    cache.state = pool_.take(shape_.state_bytes);
    device_.copy(cache.state.get(), sequence.cache.state.get(), shape_.state_bytes);
  }
  prefixes_.insert(sequence.prefix_key(), sequence.tokens, std::move(cache));
}

void Scheduler::abandon(const std::exception_ptr& error) {
  running_.remove_if([&](const Sequence& sequence) {
    if (sequence.rows == 0 && !error) return false;
    sequence.job->end(error);
    return true;
  });
}

std::vector<std::shared_ptr<Job>> Scheduler::release_jobs() {
  running_.splice(running_.end(), waiting_);
  std::vector<std::shared_ptr<Job>> jobs;
  for (Sequence& sequence : running_) jobs.push_back(std::move(sequence.job));
  running_.clear();
  return jobs;
}

}  // namespace rushlight
