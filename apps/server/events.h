#pragma once

#include "call.h"

namespace rushlight::server {

// A response of server-sent events. Those added between two flushes go out in one write.
class Events {
 public:
  // The shape of the event that tells of a failure.
  using Failure = std::function<void(const HttpError&)>;

  // It is off, and drops every event, unless the request asks for a stream.
  explicit Events(Call& call) : call_(call), on_(get_or(call.body, "stream", false)) {}

  bool on() const { return on_; }
  void add(const json::object& data);
  // Named by its "type".
  void add_named(const json::object& data);
  void add_line(std::string_view line);
  void flush();

  // Runs `work` and sends the last events. Once the status has been sent, only `fail` can report an error.
  void run(const std::function<void()>& work, const Failure& fail);

 private:
  Call& call_;
  bool on_;
  std::string unsent_;
};

}  // namespace rushlight::server
