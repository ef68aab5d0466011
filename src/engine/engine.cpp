#include "engine/engine.h"

#include <chrono>

namespace rushlight {

Engine::Engine(Decoder& decoder, Backend& backend, Scheduler::Limits limits, ImageEncoder images)
    : decoder_(decoder),
      images_(std::move(images)),
      kv_capacity_(limits.memory),
      scheduler_(decoder.cache_shape(), limits,
                 {.allocate = std::bind_front(&Backend::allocate, &backend),
                  .copy = std::bind_front(&Backend::copy, &backend)}) {}

StepThread::Requests Engine::release() {
  const auto jobs = scheduler_.release_jobs();
  return {jobs.begin(), jobs.end()};
}

void Engine::step(StepThread::Requests arrivals) noexcept {
  try {
    for (; !arrivals.empty(); arrivals.erase(arrivals.begin())) {
      scheduler_.add(std::static_pointer_cast<Job>(arrivals.front()));
    }
    const Batch& batch = scheduler_.plan();
    publish_activity();
    if (batch.rows() > 0) decode(batch);
    encode_images();
  } catch (...) {
    for (const auto& job : arrivals) static_cast<Job*>(job.get())->end(std::current_exception());
    scheduler_.abandon(std::current_exception());
  }
  publish_activity();
}

void Engine::decode(const Batch& batch) {
  const auto start = std::chrono::steady_clock::now();
  const auto logits =
      decoder_.forward(batch, [&] { return !thread_.stopping() && scheduler_.step_wanted(); });
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  logits ? scheduler_.commit(*logits, seconds.count()) : scheduler_.abandon(nullptr);
}

// The oldest request's image goes first. One that cannot be decoded fails its own request alone.
void Engine::encode_images() {
  bool advanced = false;
  for (const auto [job, image] : scheduler_.wanted_images()) {
    if (job->cancelled || images_.recall(*image, job->cache_key) || std::exchange(advanced, true)) continue;
    try {
      images_.advance(*image, job->cache_key);
    } catch (...) {
      scheduler_.fail(*job, std::current_exception());
    }
  }
  if (!advanced) images_.rest();
}

void Engine::publish_activity() {
  const Activity now = scheduler_.activity();
  queued_ = now.queued;
  running_ = now.running;
  kv_bytes_ = now.kv_bytes;
}

}  // namespace rushlight
