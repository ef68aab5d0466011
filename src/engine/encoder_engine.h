#pragma once

#include <memory>
#include <span>

#include "backend/backend.h"
#include "formats/checkpoint.h"
#include "models/encoder_input.h"

namespace rushlight {

// Runs an encoder for any number of calling threads, whose texts share its steps.
class EncoderEngine {
 public:
  struct Outline {
    ModelInfo info;   // Its context is the most tokens that a text can have.
    int width = 0;    // Of a token's hidden state.
    int outputs = 0;  // In a row of logits, or in a pooled row after the dense layers.
  };

  // Checks the checkpoint as loading would, without reading its matrices.
  static Outline outline(const Checkpoint& checkpoint, Backend& backend, const EncoderSetup& setup);

  // The back end must outlive the engine.
  EncoderEngine(const Checkpoint& checkpoint, Backend& backend, const EncoderSetup& setup);
  ~EncoderEngine();

  // For each input, its rows end to end. Inputs are not empty, and their tokens and lengths suit the model.
  // An exception from `poll` drops the inputs that have not run.
  std::vector<std::vector<float>> run(std::span<const EncoderInput> inputs, const Poll& poll);

 private:
  class Runner;
  std::unique_ptr<Runner> runner_;
};

}  // namespace rushlight
