#pragma once

#include <atomic>
#include <memory>

#include "engine/image_encoder.h"
#include "engine/scheduler.h"
#include "engine/step_thread.h"
#include "models/decoder.h"

namespace rushlight {

// Runs a decoder on the steps that its scheduler plans. Between two steps, an image goes through one layer.
class Engine final : StepThread::Work {
 public:
  // The decoder and the back end must outlive the engine.
  Engine(Decoder& decoder, Backend& backend, Scheduler::Limits limits, ImageEncoder images);

  int longest_sequence(int context) const { return scheduler_.longest_sequence(context); }
  void submit(std::shared_ptr<Job> job) { thread_.submit(std::move(job)); }
  Activity activity() const { return {queued_, running_, kv_bytes_, kv_capacity_}; }

 private:
  bool idle() const override { return scheduler_.idle(); }
  void step(StepThread::Requests arrivals) noexcept override;
  StepThread::Requests release() override;
  void decode(const Batch& batch);
  void encode_images();
  void publish_activity();

  Decoder& decoder_;
  ImageEncoder images_;
  // For any thread to read. A mutex could be held across a fork.
  std::atomic<int> queued_ = 0;
  std::atomic<int> running_ = 0;
  std::atomic<std::uint64_t> kv_bytes_ = 0;
  std::uint64_t kv_capacity_;
  Scheduler scheduler_;       // Only the engine's thread changes it.
  StepThread thread_{*this};  // After all that it uses.
};

}  // namespace rushlight
