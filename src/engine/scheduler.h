#pragma once

#include <list>
#include <memory>

#include "engine/cache_store.h"
#include "engine/drafter.h"
#include "engine/job.h"
#include "engine/step_costs.h"
#include "rushlight/activity.h"

namespace rushlight {

// Decides what each step computes. It is bookkeeping: it sees no model and no clock.
//
// Every sequence that is writing its reply gets a row. Prompts come next, oldest first, and a step with
// no prompt takes the guesses that are worth their rows. When memory runs out, kept prefixes go first,
// then the youngest sequences, which are computed again later. The oldest is never held back, so every
// job ends.
class Scheduler {
 public:
  struct Limits {
    size_t memory = 0;       // Bytes of pages and states.
    size_t kept_memory = 0;  // Of those, the most for prefixes that no sequence is using.
    int rows = 256;          // In a step.
    int outputs = 64;        // Rows of logits in a step, and so also sequences.
    bool prefix_cache = true;
    bool draft = true;
  };

  Scheduler(const CacheShape& shape, Limits limits, CacheStore::Device device);

  // The longest sequence, up to `context`, that fits in memory alone.
  int longest_sequence(int context) const;

  void add(std::shared_ptr<Job> job);
  bool idle() const { return running_.empty() && waiting_.empty(); }
  Activity activity() const {
    return {static_cast<int>(waiting_.size()), static_cast<int>(running_.size()), store_.bytes_in_use(),
            limits_.memory};
  }

  struct WantedImage {
    const Job* job;
    PromptImage* image;
  };
  // The next image that each sequence needs encoded, oldest first. A kept prefix needs none of its own.
  std::vector<WantedImage> wanted_images() const;
  // Ends one of those jobs, between steps.
  void fail(const Job& job, const std::exception_ptr& error);

  // The next step. It is empty only if the scheduler is now idle, or waits for images.
  const Batch& plan();
  // Whether any job in that step has not been cancelled.
  bool step_wanted() const;
  // Hands each job its logits, which took `seconds` to compute.
  void commit(Rows logits, double seconds);
  // Ends the step's jobs, whose caches are now half written; with an error, all that have started.
  void abandon(const std::exception_ptr& error);
  // Forgets every job without a word to it.
  std::vector<std::shared_ptr<Job>> release_jobs();

 private:
  struct Sequence {
    std::shared_ptr<Job> job;
    std::vector<Token> tokens;  // The prompt, with its images signed, and the reply so far.
    Drafter drafter;
    int answered = 0;  // Positions before this one owe no logits.
    SequenceCache cache;
    bool long_rope = false;
    // Where it is worth keeping for others: the job's fork point, and the end of a start that two have
    // shared.
    std::array<int, 2> fork_points{};

    // In the planned step:
    int rows = 0;
    int outputs = 0;
    int guesses = 0;      // The last of its rows.
    Memory state_before;  // A state cannot be cut back, so a wrong guess returns to this copy.

    // Keys that were rotated by other factors are of no use, so those belong to another partition too.
    std::string prefix_key() const { return job->cache_key + (long_rope ? 'L' : 'S'); }
    int length() const { return static_cast<int>(tokens.size()); }
    int pending() const { return length() - cache.length; }
    // Then it has one token to compute, or a few after a return to `state_before`.
    bool replying() const { return length() > std::ssize(job->prompt) && pending() <= kMaxDraft + 1; }
  };
  using Sequences = std::list<Sequence>;

  void drop_cancelled();
  bool admit_next();
  bool outgrows_short_rope(const Sequence& sequence) const;
  void start(Sequence& sequence);
  void assign_rows(Sequence& sequence);
  int end_among_images(const Sequence& sequence, int end) const;
  bool grow(Sequence& sequence, int length);
  void assign_guesses();
  bool add_guess(Sequence& sequence);
  void fill_batch();

  bool take_logits(Sequence& sequence, Rows logits);
  void keep(const Sequence& sequence, bool goes_on);
  size_t bytes_for(int length) const;
  size_t promised_bytes() const;

  CacheShape shape_;
  Limits limits_;
  CacheStore store_;
  Successors successors_;
  StepCosts costs_;
  std::uint64_t jobs_added_ = 0;
  Sequences running_;  // Oldest first.
  Sequences waiting_;

  Batch batch_;
  int rows_left_ = 0;
  int outputs_left_ = 0;
  bool has_prompts_ = false;
};

}  // namespace rushlight
