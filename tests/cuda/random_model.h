#pragma once

#include "models/decoder.h"

namespace rushlight {

// The sizes of a model of Qwen3's family. The defaults are those of Qwen3-8B.
struct ModelShape {
  int layers = 36;
  int width = 4096;
  int wide = 12288;
  int heads = 32;
  int kv_heads = 8;
  int head_size = 128;
  int vocabulary = 151936;
};

constexpr ModelShape kTinyShape = {2, 256, 256, 4, 1, 64, 100};

// Random weights that take no room until they are read. Q4_K comes with the Q6_K of a Q4_K_M file.
Checkpoint random_checkpoint(ModelShape shape, WeightType type);

// Sequences that go through a decoder side by side.
class Streams {
 public:
  Streams(const Checkpoint& checkpoint, Backend& backend, int count);

  // Gives each the same number of `tokens`, and returns the logits that follow each.
  Rows feed(std::vector<Token> tokens);
  void restart(int count);
  const ModelInfo& info() const { return decoder_.info(); }

 private:
  Backend& backend_;
  Decoder decoder_;
  std::vector<PageTable> pages_;
  int count_;
  int length_ = 0;
};

// Prints a table of speeds on the GPU.
void print_speeds(ModelShape shape, int prompt_tokens, int steps);

}  // namespace rushlight
