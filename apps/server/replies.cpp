#include "replies.h"

#include <numeric>

namespace rushlight::server {
namespace {

using namespace std::chrono_literals;

// Proxies close a stream that is silent, as one is through a long prompt.
constexpr auto kKeepAlive = 15s;

}  // namespace

Replies::Replies(Call& call, const LanguageModel& model, std::vector<Request> requests, int copies)
    : call_(call), copies_(copies) {
  call.places.hold(requests.size() * copies);
  for (Request& request : requests) {
    std::optional<std::int64_t>& seed = request.options.seed;
    if (!seed) seed = call.served().options.defaults.seed;
    for (int copy = 0; copy < copies; ++copy) {
      call.exchange.check();
      streams_.push_back(model.start(request));
      if (seed) seed = static_cast<std::int64_t>(static_cast<std::uint64_t>(*seed) + 1);
    }
  }
}

Replies::~Replies() {
  const Usage total = usage();
  if (total.completion_tokens > 0) call_.count(total);
}

Usage Replies::usage() const {
  Usage total;
  for (size_t index = 0; index < size(); ++index) {
    const Usage usage = streams_[index].usage();
    if (index == 0) total.prompt_seconds = usage.prompt_seconds;
    if (index % copies_ == 0) {
      total.prompt_tokens += usage.prompt_tokens;
      total.cached_tokens += usage.cached_tokens;
    }
    total.completion_tokens += usage.completion_tokens;
    total.reasoning_tokens += usage.reasoning_tokens;
  }
  return total;
}

void Replies::follow(Events& events, const OnDelta& on_delta, const OnEnd& on_end) {
  if (events.on()) return stream(events, on_delta, on_end);
  for (size_t index = 0; index < size(); ++index) {
    bell_->clear();
    streams_[index].on_end([bell = bell_] { bell->ring(); });
    while (!call_.exchange.await(bell_.get(), 1h)) continue;
    on_end(index, streams_[index].finish());
  }
}

void Replies::stream(Events& events, const OnDelta& on_delta, const OnEnd& on_end) {
  // Returns whether the reply has ended.
  const auto catch_up = [&](size_t index) {
    ReplyStream& stream = streams_[index];
    while (stream.wait(0ms)) {
      const std::optional<Delta> delta = stream.next();
      if (!delta) {
        on_end(index, stream.finish());
        return true;
      }
      on_delta(index, *delta);
    }
    stream.on_delta([bell = bell_] { bell->ring(); });
    return false;
  };
  std::vector<size_t> open(size());
  std::iota(open.begin(), open.end(), 0);
  while (true) {
    bell_->clear();
    std::erase_if(open, catch_up);
    if (open.empty()) return;
    events.flush();
    if (!call_.exchange.await(bell_.get(), kKeepAlive)) events.add_line(": keep-alive");
  }
}

}  // namespace rushlight::server
