#include "events.h"

#include <boost/json/serialize.hpp>

namespace rushlight::server {

void Events::add(const json::object& data) {
  if (on_) add_line("data: " + json::serialize(data));
}

void Events::add_named(const json::object& data) {
  if (on_) add_line("event: " + get<std::string>(data, "type") + "\ndata: " + json::serialize(data));
}

void Events::add_line(std::string_view line) {
  if (on_) unsent_.append(line).append("\n\n");
}

void Events::flush() {
  if (!unsent_.empty()) call_.exchange.stream(std::exchange(unsent_, {}));
}

void Events::run(const std::function<void()>& work, const Failure& fail) {
  try {
    work();
  } catch (const std::exception&) {
    if (call_.exchange.status() == 0) throw;
    fail(HttpError::current());
    flush();
    throw;
  }
  call_.places.hold(0);
  flush();
}

}  // namespace rushlight::server
