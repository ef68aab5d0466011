#pragma once

#include <optional>
#include <vector>

#include "backend/operands.h"
#include "formats/tensor.h"
#include "rushlight/encoder_model.h"

namespace rushlight {

// What an encoder is loaded to give. It decides which of a checkpoint's heads is read.
enum class EncoderHead {
  kNone,      // Hidden states.
  kSequence,  // Logits for a whole text.
  kToken,     // Logits for each token.
};

// A projection of pooled vectors, which sentence-transformers keeps apart from the model.
struct DenseLayer {
  Tensor weight;
  std::optional<Tensor> bias;
  Activation activation = Activation::kNone;
};

struct EncoderSetup {
  EncoderHead head = EncoderHead::kNone;
  Quantize quantize = Quantize::kNone;
  std::vector<DenseLayer> dense;
  // For a language model with a sequence head: its one logit is the first token's minus the second's.
  std::optional<std::pair<Token, Token>> yes_and_no;
};

// One text, and what is wanted of it.
struct EncoderInput {
  std::vector<Token> tokens;
  int second_segment = 0;  // The index of the first token of segment 1. If 0, there is none.
  // With no head: none gives a row for each token, and otherwise one row passes through the dense layers.
  // With a sequence head: none is the model's own way, and otherwise the pooler is left out.
  std::optional<Pooling> pooling;
  int first_pooled = 0;  // A mean leaves out the tokens before this one.
  bool projects = true;  // Through the dense layers.

  bool may_run_with(const EncoderInput& other) const {
    return pooling == other.pooling && projects == other.projects;
  }
};

}  // namespace rushlight
