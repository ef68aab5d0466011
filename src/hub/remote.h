#pragma once

#include <functional>
#include <string>

#include "hub/http.h"
#include "hub/snapshot.h"

namespace rushlight::hub {

// One repository on the hub. Each call is a single attempt; a refusal is a RemoteError that says what to do.
class RemoteRepository {
 public:
  RemoteRepository(std::string repository, NetworkSettings settings);

  std::string commit_of(const std::string& revision, const Heartbeat& heartbeat);
  Listing listing(const std::string& commit, const Heartbeat& heartbeat);

  // Runs `request` for a file, having filled in its URL and timeout. False if the server refuses its range.
  bool get_file(const std::string& commit, const std::string& name, Request request);

 private:
  struct Page {
    std::string body;
    std::string next;
  };

  Page get_page(const std::string& url, const std::string& revision, const Heartbeat& heartbeat);
  [[noreturn]] void refuse(const Response& response, const std::string& wanted) const;

  std::string repository_;
  Http http_;
};

// Repeats `attempt` after a TransientError, with longer and longer pauses, until it has failed `tries` times
// in a row. An attempt that took `progress` to a new height starts the count again.
void retry(int tries, const Heartbeat& heartbeat, const std::function<void()>& attempt,
           const std::function<std::uint64_t()>& progress = {});

}  // namespace rushlight::hub
