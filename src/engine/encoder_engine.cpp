#include "engine/encoder_engine.h"

#include <algorithm>
#include <chrono>

#include "base/on_exit.h"
#include "engine/step_thread.h"
#include "models/encoder.h"

namespace rushlight {
namespace {

// Enough to pay for reading the weights, and few enough that the activations stay in cache. One text may be
// longer.
constexpr size_t kStepTokens = 512;

// One caller's texts. It may leave before they are done, so they are copied.
struct Call {
  explicit Call(std::span<const EncoderInput> given) : inputs(given.begin(), given.end()) {
    results.reserve(inputs.size());
  }

  void end(std::exception_ptr failure) {
    const std::lock_guard lock(mutex);
    ended = true;
    error = std::move(failure);
    changed.notify_one();
  }

  const std::vector<EncoderInput> inputs;
  std::atomic<bool> dropped = false;
  // The engine's, until the call has ended.
  size_t started = 0;
  std::vector<std::vector<float>> results;

  std::mutex mutex;
  std::condition_variable changed;
  bool ended = false;
  std::exception_ptr error;
};

}  // namespace

class EncoderEngine::Runner final : StepThread::Work {
 public:
  Runner(const Checkpoint& checkpoint, Backend& backend, const EncoderSetup& setup)
      : encoder_(checkpoint, backend, setup, false) {}

  void submit(std::shared_ptr<Call> call) { thread_.submit(std::move(call)); }

 private:
  bool idle() const override { return calls_.empty(); }

  StepThread::Requests release() override {
    const auto calls = std::exchange(calls_, {});
    return {calls.begin(), calls.end()};
  }

  void step(StepThread::Requests arrivals) noexcept override {
    try {
      for (const auto& call : arrivals) calls_.push_back(std::static_pointer_cast<Call>(call));
      choose();
      run();
    } catch (...) {
      for (const auto& call : arrivals) static_cast<Call*>(call.get())->end(std::current_exception());
      for (const auto& call : std::exchange(calls_, {})) call->end(std::current_exception());
    }
    // Whoever was served first waits longest for the next turn.
    if (!calls_.empty()) std::rotate(calls_.begin(), calls_.begin() + 1, calls_.end());
    std::erase_if(calls_,
                  [](const auto& call) { return call->dropped || call->started == call->inputs.size(); });
  }

  // A text from each call in turn, so that a small call never waits for a large one to end.
  void choose() {
    inputs_.clear();
    owners_.clear();
    size_t tokens = 0;
    for (size_t before = SIZE_MAX; std::exchange(before, inputs_.size()) != inputs_.size();) {
      for (const auto& call : calls_) {
        if (call->dropped || call->started == call->inputs.size()) continue;
        const EncoderInput& input = call->inputs[call->started];
        if (tokens > 0 && (tokens + input.tokens.size() > kStepTokens || !input.may_run_with(*inputs_[0]))) {
          continue;
        }
        inputs_.push_back(&input);
        owners_.push_back(call.get());
        tokens += input.tokens.size();
        ++call->started;
      }
    }
  }

  void run() {
    const auto wanted = [&] {
      return !thread_.stopping() &&
             std::ranges::any_of(owners_, [](const Call* call) { return !call->dropped; });
    };
    const std::optional<Rows> rows = inputs_.empty() ? std::nullopt : encoder_.forward(inputs_, wanted);
    if (!rows) return;
    for (int row = 0; Call * call : owners_) {
      const int end = row + encoder_.rows_for(call->inputs[call->results.size()]);
      std::vector<float>& result = call->results.emplace_back();
      result.reserve(static_cast<size_t>(end - row) * rows->width);
      for (; row < end; ++row) result.insert(result.end(), (*rows)[row], (*rows)[row] + rows->width);
      if (call->results.size() == call->inputs.size()) call->end(nullptr);
    }
  }

  Encoder encoder_;
  std::vector<std::shared_ptr<Call>> calls_;
  std::vector<const EncoderInput*> inputs_;  // Of this step,
  std::vector<Call*> owners_;                // and the call of each.
  StepThread thread_{*this};                 // After all that it uses.
};

EncoderEngine::Outline EncoderEngine::outline(const Checkpoint& checkpoint, Backend& backend,
                                              const EncoderSetup& setup) {
  const Encoder encoder(checkpoint, backend, setup, true);
  return {encoder.info(), encoder.width(), encoder.outputs()};
}

EncoderEngine::EncoderEngine(const Checkpoint& checkpoint, Backend& backend, const EncoderSetup& setup)
    : runner_(std::make_unique<Runner>(checkpoint, backend, setup)) {}

EncoderEngine::~EncoderEngine() = default;

std::vector<std::vector<float>> EncoderEngine::run(std::span<const EncoderInput> inputs, const Poll& poll) {
  if (inputs.empty()) return {};
  const auto call = std::make_shared<Call>(inputs);
  const OnExit drop([&] { call->dropped = true; });
  runner_->submit(call);
  std::unique_lock lock(call->mutex);
  while (!call->changed.wait_for(lock, std::chrono::milliseconds(100), [&] { return call->ended; })) {
    lock.unlock();
    if (poll) poll();
    lock.lock();
  }
  if (call->error) std::rethrow_exception(call->error);
  return std::move(call->results);
}

}  // namespace rushlight
