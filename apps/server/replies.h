#pragma once

#include "events.h"

namespace rushlight::server {

// The replies that one call asked for, as they are written. Dropping them stops the work.
class Replies {
 public:
  using OnDelta = std::function<void(size_t index, const Delta&)>;
  using OnEnd = std::function<void(size_t index, const Reply&)>;

  // Starts `copies` replies to each request, in order, each copy with a seed of its own.
  Replies(Call& call, const LanguageModel& model, std::vector<Request> requests, int copies = 1);
  Replies(const Replies&) = delete;
  Replies& operator=(const Replies&) = delete;
  ~Replies();

  size_t size() const { return streams_.size(); }
  // So far. A prompt counts once, however many replies it has.
  Usage usage() const;
  int dropped_messages() const { return streams_.front().dropped_messages(); }

  // Hands on each reply's deltas and then its end, flushing `events` whenever it has to wait. If those are
  // off, the ends come in order, with no deltas.
  void follow(Events& events, const OnDelta& on_delta, const OnEnd& on_end);

 private:
  void stream(Events& events, const OnDelta& on_delta, const OnEnd& on_end);

  Call& call_;
  size_t copies_;
  std::vector<ReplyStream> streams_;
  // The engine may ring it after the call has ended.
  std::shared_ptr<Doorbell> bell_ = std::make_shared<Doorbell>();
};

}  // namespace rushlight::server
