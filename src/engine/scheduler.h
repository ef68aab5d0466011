#pragma once

#include <functional>
#include <list>
#include <memory>

#include "engine/job.h"
#include "engine/page_pool.h"
#include "engine/prefix_cache.h"

namespace rushlight {

// Decides what each step computes, and holds the memory for it. It is bookkeeping: it sees no model.
//
// Every sequence that is writing its reply gets a row, and prompts fill the rest, oldest first. When
// memory runs out, cached prefixes go first, then the youngest sequences, which are computed again later.
// The oldest is never held back, so every job ends.
class Scheduler {
 public:
  struct Limits {
    size_t memory = 0;             // Bytes of pages and states.
    int rows = 256;                // In a step.
    int rows_beside_replies = 32;  // Prompt rows in a step that replies are waiting on.
    int outputs = 64;              // Rows of logits in a step.
    bool prefix_cache = true;
  };
  struct Device {
    PagePool::Allocate allocate;
    std::function<void(std::byte* out, const std::byte* in, size_t bytes)> copy;
  };

  Scheduler(CacheShape shape, Limits limits, Device device);

  // The longest sequence, up to `context`, that fits in memory alone.
  int longest_sequence(int context) const;

  void add(std::shared_ptr<Job> job);
  bool idle() const { return running_.empty() && waiting_.empty(); }

  // The next step. It is empty only if the scheduler is now idle.
  const Batch& plan();
  // Whether any job in that step has not been cancelled.
  bool step_wanted() const;
  // Hands each job its logits.
  void commit(Rows logits);
  // Ends the step's jobs, whose caches are now half written.
  void abandon(const std::exception_ptr& error);
  // Forgets every job without a word to it.
  std::vector<std::shared_ptr<Job>> release_jobs();

 private:
  struct Sequence {
    std::shared_ptr<Job> job;
    std::vector<Token> tokens;  // The prompt and the reply so far.
    SequenceCache cache;
    int answered = 0;  // Positions before this one owe no logits.
    int rows = 0;      // In the planned step.
    int outputs = 0;
    bool long_rope = false;

    // Keys that were rotated by other factors are of no use, so those belong to another partition too.
    std::string prefix_key() const { return job->cache_key + (long_rope ? 'L' : 'S'); }
    int pending() const { return static_cast<int>(tokens.size()) - cache.length; }
  };
  using Sequences = std::list<Sequence>;

  void drop_cancelled();
  bool admit_next();
  bool outgrows_short_rope(const Sequence& sequence) const;
  void start(Sequence& sequence);
  void resume(Sequence& sequence, PrefixCache::Match match);
  void assign_rows(Sequence& sequence, int most_rows);
  size_t bytes_for(int length) const;
  size_t missing_bytes(const SequenceCache& cache, int length) const;
  bool evict_for(size_t bytes);
  bool grow(Sequence& sequence, int length);
  bool take_logits(Sequence& sequence, Rows logits);
  void remember(const Sequence& sequence, bool goes_on);

  CacheShape shape_;
  Limits limits_;
  Device device_;
  PagePool pool_;
  PrefixCache prefixes_;
  Sequences running_;  // Oldest first.
  Sequences waiting_;
  Batch batch_;
  int rows_left_ = 0;
  int outputs_left_ = 0;
};

}  // namespace rushlight
