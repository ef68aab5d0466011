#pragma once

#include <memory>

#include "engine/scheduler.h"
#include "engine/step_thread.h"
#include "models/decoder.h"

namespace rushlight {

// Runs a decoder on the steps that its scheduler plans.
class Engine final : StepThread::Work {
 public:
  // The decoder and the back end must outlive the engine.
  Engine(Decoder& decoder, Backend& backend, Scheduler::Limits limits);

  int longest_sequence(int context) const { return scheduler_.longest_sequence(context); }
  void submit(std::shared_ptr<Job> job) { thread_.submit(std::move(job)); }

 private:
  bool idle() const override { return scheduler_.idle(); }
  void step(StepThread::Requests arrivals) noexcept override;
  StepThread::Requests release() override;

  Decoder& decoder_;
  Scheduler scheduler_;       // Only the engine's thread changes it.
  StepThread thread_{*this};  // After all that it uses.
};

}  // namespace rushlight
