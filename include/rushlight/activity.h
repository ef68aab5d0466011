#pragma once

#include <cstdint>

namespace rushlight {

// What a language model is doing, as of its latest step.
struct Activity {
  int queued = 0;  // Replies that wait to start.
  int running = 0;
  std::uint64_t kv_bytes = 0;  // Held by replies and by cached prefixes, recurrent states included.
  std::uint64_t kv_capacity = 0;
};

}  // namespace rushlight
