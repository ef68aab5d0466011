#pragma once

#include <cstddef>
#include <vector>

namespace rushlight {

// What a model remembers of each sequence. It is all that the scheduler knows of the model.
struct CacheShape {
  // Layers that see equally far back share pages.
  struct Group {
    int window = 0;  // 0: the whole sequence.
    size_t page_bytes = 0;
  };

  // The most that a sequence of this length holds at once, when a step has up to `step_rows` rows.
  size_t bytes_for(int length, int step_rows) const;

  std::vector<Group> groups;
  size_t state_bytes = 0;     // Of recurrent layers.
  bool whole_images = false;  // The tokens of an image see each other, so one step must take them all.
  int short_rope_length =
      0;  // If not 0, a sequence that grows past this is computed again with other factors.
};

}  // namespace rushlight
