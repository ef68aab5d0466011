#include "engine/scheduler.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/arithmetic.h"

namespace rushlight {

Scheduler::Scheduler(const CacheShape& shape, Limits limits, CacheStore::Device device)
    : shape_(shape), limits_(limits), store_(shape, limits.memory, std::move(device)) {}

size_t Scheduler::bytes_for(int length) const { return shape_.bytes_for(length, limits_.rows); }

size_t Scheduler::promised_bytes() const {
  size_t bytes = 0;
  for (const Sequence& sequence : running_) bytes += bytes_for(sequence.length() + 1);
  return bytes;
}

int Scheduler::longest_sequence(int context) const {
  const auto lengths = std::views::iota(1, context + 1);
  const auto too_long =
      std::ranges::partition_point(lengths, [&](int length) { return bytes_for(length) <= limits_.memory; });
  return static_cast<int>(too_long - lengths.begin());
}

void Scheduler::add(std::shared_ptr<Job> job) {
  // The drafter shares what it learns exactly as far as prefixes are shared.
  const Drafter drafter(limits_.prefix_cache ? std::hash<std::string>()(job->cache_key) : ++jobs_added_);
  const int answered = job->wants_every_position ? 0 : static_cast<int>(job->prompt.size()) - 1;
  std::vector<Token> tokens = job->prompt;
  job->images.sign(tokens);
  waiting_.push_back({std::move(job), std::move(tokens), drafter, answered});
}

const Batch& Scheduler::plan() {
  drop_cancelled();
  store_.shrink_to(promised_bytes() + limits_.kept_memory);
  rows_left_ = limits_.rows;
  outputs_left_ = limits_.outputs;
  for (Sequence& sequence : running_) {
    sequence.rows = sequence.guesses = 0;
    if (sequence.long_rope != outgrows_short_rope(sequence)) start(sequence);
  }

  for (Sequence& sequence : running_) {
    if (sequence.replying()) assign_rows(sequence);
  }
  const int rows_for_prompts =
      rows_left_ < limits_.rows ? std::min(rows_left_, costs_.rows_beside_replies()) : rows_left_;
  const int rows_held_back = std::exchange(rows_left_, rows_for_prompts) - rows_for_prompts;
  for (Sequence& sequence : running_) {
    if (!sequence.replying()) assign_rows(sequence);
  }
  while (rows_left_ > 0 && outputs_left_ > 0 && admit_next()) assign_rows(running_.back());
  has_prompts_ = rows_left_ < rows_for_prompts;
  rows_left_ += rows_held_back;
  if (limits_.draft && !has_prompts_) assign_guesses();

  fill_batch();
  return batch_;
}

void Scheduler::drop_cancelled() {
  for (Sequences* sequences : {&running_, &waiting_}) {
    sequences->remove_if([&](const Sequence& sequence) {
      if (!sequence.job->cancelled) return false;
      keep(sequence, false);
      sequence.job->end(nullptr);
      return true;
    });
  }
}

// A sequence starts only when all of it fits beside the others, or it would soon be put back.
bool Scheduler::admit_next() {
  if (waiting_.empty() || std::ssize(running_) >= limits_.outputs) return false;
  if (!running_.empty() && promised_bytes() + bytes_for(waiting_.front().length()) > limits_.memory) {
    return false;
  }
  running_.splice(running_.end(), waiting_, waiting_.begin());
  start(running_.back());
  return true;
}

bool Scheduler::outgrows_short_rope(const Sequence& sequence) const {
  return shape_.short_rope_length > 0 && sequence.length() > shape_.short_rope_length;
}

void Scheduler::start(Sequence& sequence) {
  sequence.long_rope = outgrows_short_rope(sequence);
  sequence.cache = {};
  auto [cache, parting] =
      store_.resume(sequence.prefix_key(), std::span(sequence.tokens).first(sequence.answered));
  sequence.cache = std::move(cache);
  sequence.fork_points = {sequence.job->fork_point, parting};
  if (sequence.answered < std::ssize(sequence.job->prompt)) {
    sequence.job->cached_tokens = sequence.cache.length;
  }
}

void Scheduler::assign_rows(Sequence& sequence) {
  const int start = sequence.cache.length;
  int end = std::min({start + rows_left_, sequence.length(), sequence.answered + outputs_left_});
  // A state can be kept only as it is between steps.
  for (const int point : sequence.fork_points) {
    if (shape_.state_bytes > 0 && limits_.prefix_cache && start < point) end = std::min(end, point);
  }
  end = end_among_images(sequence, end);
  if (end <= start || !grow(sequence, end)) return;
  sequence.rows = end - start;
  sequence.outputs = std::max(0, end - sequence.answered);
  rows_left_ -= sequence.rows;
  outputs_left_ -= sequence.outputs;
}

// A step stops before an image that is not encoded yet. One that cannot be split waits for a step of its own.
int Scheduler::end_among_images(const Sequence& sequence, int end) const {
  const int start = sequence.cache.length;
  for (const PromptImages::Span& span : sequence.job->images.spans()) {
    if (span.end() <= start || span.first >= end) continue;
    if (!sequence.job->images.image_of(span).encoded) return span.first;
    if (shape_.whole_images && end < span.end()) return span.first > start ? span.first : span.end();
  }
  return end;
}

std::vector<Scheduler::WantedImage> Scheduler::wanted_images() const {
  std::vector<WantedImage> wanted;
  for (const Sequence& sequence : running_) {
    PromptImages& images = sequence.job->images;
    const auto next = std::ranges::find_if(images.spans(), [&](const PromptImages::Span& span) {
      return span.end() > sequence.cache.length && !images.image_of(span).encoded;
    });
    if (next != images.spans().end()) wanted.push_back({sequence.job.get(), &images.image_of(*next)});
  }
  return wanted;
}

void Scheduler::fail(const Job& job, const std::exception_ptr& error) {
  running_.remove_if([&](const Sequence& sequence) {
    if (sequence.job.get() == &job) sequence.job->end(error);
    return sequence.job.get() == &job;
  });
}

// Gives a sequence the memory for `length` tokens, if need be from those younger than it.
bool Scheduler::grow(Sequence& sequence, int length) {
  while (!store_.grow(sequence.cache, length)) {
    if (&running_.back() == &sequence) return false;
    running_.back().cache = {};
    running_.back().rows = 0;
    waiting_.splice(waiting_.begin(), running_, std::prev(running_.end()));
  }
  return true;
}

// Takes the likeliest guess of any sequence, for as long as that raises the tokens expected per second.
void Scheduler::assign_guesses() {
  const auto next_chance = [](const Sequence& sequence) {
    const auto& guesses = sequence.drafter.guesses();
    return sequence.guesses < std::ssize(guesses) ? guesses[sequence.guesses].chance : 0;
  };
  double expected_tokens = 0;
  for (Sequence& sequence : running_) {
    int most = std::min(kMaxDraft, sequence.job->longest - sequence.length() - 1);
    if (shape_.short_rope_length > 0 && !sequence.long_rope) {
      most = std::min(most, shape_.short_rope_length - sequence.length());
    }
    if (sequence.rows != 1 || sequence.pending() != 1) most = 0;
    sequence.drafter.guess(sequence.tokens, most > 0 ? sequence.job->expected(most) : std::vector<Token>(),
                           successors_, most);
    expected_tokens += sequence.rows > 0 ? 1 : 0;
  }
  // With a state, a wrong guess also costs the rows before it a second time.
  const double risk = shape_.state_bytes > 0 ? 2 : 1;
  while (!running_.empty() && rows_left_ > 0 && outputs_left_ > 0) {
    Sequence& best = *std::ranges::max_element(running_, {}, next_chance);
    const double chance = next_chance(best);
    if (chance <= risk * costs_.break_even(limits_.rows - rows_left_, expected_tokens) || !add_guess(best)) {
      return;
    }
    expected_tokens += chance;
  }
}

bool Scheduler::add_guess(Sequence& sequence) {
  if (!store_.grow(sequence.cache, sequence.length() + sequence.guesses + 1)) return false;
  if (sequence.cache.state && sequence.guesses == 0) {
    sequence.state_before = store_.copy_state(sequence.cache);
    if (!sequence.state_before) return false;
  }
  ++sequence.guesses;
  ++sequence.rows;
  ++sequence.outputs;
  --rows_left_;
  --outputs_left_;
  return true;
}

void Scheduler::fill_batch() {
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
                                .long_rope = sequence.long_rope,
                                .images = sequence.job->images.empty() ? nullptr : &sequence.job->images});
    const auto first = sequence.tokens.begin() + sequence.cache.length;
    batch_.tokens.insert(batch_.tokens.end(), first, first + (sequence.rows - sequence.guesses));
    for (int index = 0; index < sequence.guesses; ++index) {
      batch_.tokens.push_back(sequence.drafter.guesses()[index].token);
    }
  }
  for (Token& token : batch_.tokens) token = std::max(token, 0);  // In an image, a model reads padding.
}

bool Scheduler::step_wanted() const {
  return std::ranges::any_of(
      running_, [](const Sequence& sequence) { return sequence.rows > 0 && !sequence.job->cancelled; });
}

void Scheduler::commit(Rows logits, double seconds) {
  has_prompts_ ? costs_.record_prompts(batch_.rows(), seconds)
               : costs_.record_replies(batch_.rows(), seconds);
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
  const int start = cache.length;
  const int end = start + sequence.rows;
  cache.length = end - sequence.guesses;
  if (std::ranges::any_of(sequence.fork_points,
                          [&](int point) { return start < point && point <= cache.length; })) {
    keep(sequence, true);
  }

  bool goes_on = true;
  for (int row = 0; row < logits.count; ++row) {
    const std::optional<Token> token = sequence.job->choose({logits[row], static_cast<size_t>(logits.width)});
    if (++sequence.answered < sequence.length()) continue;
    goes_on = token.has_value();
    if (!goes_on) break;
    sequence.tokens.push_back(*token);
    if (limits_.draft) sequence.drafter.observe(sequence.tokens, successors_);
    // The next row's logits count only if its token was this one.
    if (row >= sequence.guesses || sequence.drafter.guesses()[row].token != *token) break;
    ++cache.length;
  }
  if (Memory before = std::move(sequence.state_before); before && cache.length < end) {
    cache.state = std::move(before);
    cache.length = start;
  }
  goes_on ? store_.slide_windows(cache) : keep(sequence, false);
  return goes_on;
}

// A sequence that goes on will change its state, so what is kept is a copy.
void Scheduler::keep(const Sequence& sequence, bool goes_on) {
  if (!limits_.prefix_cache || sequence.job->wants_every_position) return;
  SequenceCache cache = sequence.cache;
  if (goes_on && cache.state) {
    cache.state = store_.copy_state(sequence.cache);
    if (!cache.state) return;
  }
  store_.keep(sequence.prefix_key(), sequence.tokens, std::move(cache));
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
