#include <condition_variable>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "rushlight/language_model.h"

// Many requests at once. The engine batches whatever is in flight; this keeps it fed and restores the order.
namespace rushlight {
namespace {

constexpr size_t kMaxInFlight = 128;
constexpr std::chrono::milliseconds kPollPeriod(100);

// The indices of requests that have ended. The engine's thread adds them, even after a batch is abandoned.
class Endings {
 public:
  Endings() { indices_.reserve(kMaxInFlight); }  // So `add` never allocates.

  void add(size_t index) {
    const std::lock_guard lock(mutex_);
    indices_.push_back(index);
    added_.notify_one();
  }

  std::optional<size_t> take(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    if (!added_.wait_for(lock, timeout, [&] { return !indices_.empty(); })) return std::nullopt;
    const size_t index = indices_.front();
    indices_.erase(indices_.begin());
    return index;
  }

 private:
  std::mutex mutex_;
  std::condition_variable added_;
  std::vector<size_t> indices_;
};

class BatchRun {
 public:
  BatchRun(const LanguageModel& model, const RequestBatch& batch) : model_(model), batch_(batch) {}

  void run() {
    for (size_t index = 0; index < batch_.size; ++index) {
      about(batch_.name(index), [&] { model_.check(batch_.request(index)); });
      poll();
    }
    while (delivered_ < batch_.size) {
      if (started_ < batch_.size && in_flight_.size() < kMaxInFlight) {
        start(started_++);
      } else if (const std::optional<size_t> index = endings_->take(kPollPeriod)) {
        collect(*index);
      }
      poll();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void start(size_t index) {
    ReplyStream stream = about(batch_.name(index), [&] { return model_.start(batch_.request(index)); });
    stream.on_end([endings = endings_, index] { endings->add(index); });
    in_flight_.emplace(index, std::move(stream));
  }

  void collect(size_t index) {
    done_[index] = about(batch_.name(index), [&] { return in_flight_.extract(index).mapped().finish(); });
    for (; done_.contains(delivered_); ++delivered_) {
      batch_.deliver(delivered_, std::move(done_.extract(delivered_).mapped()));
    }
  }

  void poll() {
    if (!batch_.poll || Clock::now() - polled_ < kPollPeriod) return;
    polled_ = Clock::now();
    batch_.poll();
  }

  const LanguageModel& model_;
  const RequestBatch& batch_;
  std::shared_ptr<Endings> endings_ = std::make_shared<Endings>();
  std::map<size_t, ReplyStream> in_flight_;
  std::map<size_t, Reply> done_;  // These wait for an earlier reply, and hold no place in flight.
  size_t started_ = 0;
  size_t delivered_ = 0;
  Clock::time_point polled_ = Clock::now();
};

template <class Input>
std::vector<Reply> replies_to(const LanguageModel& model, const std::vector<Input>& inputs,
                              const GenerationOptions& options, const Poll& poll) {
  options.check();
  std::vector<Reply> replies;
  model.run_batch({.size = inputs.size(),
                   .request = [&](size_t index) { return Request{inputs[index], options}; },
                   .deliver = [&](size_t, Reply reply) { replies.push_back(std::move(reply)); },
                   .poll = poll});
  return replies;
}

}  // namespace

void LanguageModel::run_batch(const RequestBatch& batch) const { BatchRun(*this, batch).run(); }

std::vector<Reply> LanguageModel::chat_batch(const std::vector<std::vector<Message>>& conversations,
                                             const GenerationOptions& options, const Poll& poll) const {
  return replies_to(*this, conversations, options, poll);
}

std::vector<Reply> LanguageModel::complete_batch(const std::vector<Prompt>& prompts,
                                                 const GenerationOptions& options, const Poll& poll) const {
  return replies_to(*this, prompts, options, poll);
}

}  // namespace rushlight
