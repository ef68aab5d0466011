#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/operands.h"
#include "formats/checkpoint.h"
#include "models/settings.h"

namespace rushlight {

enum class NormPlacement {
  kBefore,          // Each branch normalizes its input.
  kBeforeAndAfter,  // And its output.
  kShared,          // One norm feeds attention and the MLP side by side.
  kAfterSum,        // The stream is normalized after each branch is added to it.
};

// What a "linear_attention" layer is.
enum class RecurrentKind { kNone, kGatedDelta, kMamba2 };

// What attention knows of a key's distance from the query, apart from any rope.
enum class Distances {
  kNone,
  kAlibi,         // A penalty in proportion to it, with a slope for each head.
  kLearned,       // A bias for each head and bucket of distances, as in T5.
  kDisentangled,  // Queries and keys each meet an embedding of its bucket, as in DeBERTa.
};

// What a lineage's files leave unsaid. A family states only how it differs from its parent, and
// sizes come from the file. Tensors are known by role, which is the name that GGUF gives them.
struct Family {
  std::vector<std::string> model_types;  // In config.json.
  std::string architecture;              // In GGUF; empty if it is stored as another family.

  json::object marks;  // Settings in config.json that tell it from another family of the same type.

  json::object defaults;                        // Settings that a file may leave out.
  std::map<std::string, std::string> synonyms;  // From its own words in config.json to the usual ones.
  // For each role, the names that it may have in safetensors, under the text model's root or, after
  // a "/", at the top. "#" is the layer's number, and "*" an expert's.
  std::map<std::string, std::vector<std::string>> tensors;
  std::string root;  // What a checkpoint with a head puts before the names, if it is none of the usual ones.
  std::map<std::string, std::string> gguf_roles;  // Roles that this family's GGUF files name otherwise.

  NormPlacement norm_placement = NormPlacement::kBefore;
  bool centered_norms = false;         // Layer norm rather than RMS norm.
  bool normalizes_embeddings = false;  // After adding those of any segments.
  bool norms_add_one = false;          // In safetensors, a norm's weight is stored as its distance from 1.
  bool transposed = false;             // In safetensors, the layers' matrices are [inputs, outputs].

  Pairing pairing = Pairing::kHalves;
  Pairing gguf_pairing = Pairing::kHalves;  // The converter reorders some families' queries and keys.
  Distances distances = Distances::kNone;
  bool head_norms = false;      // Queries and keys are normalized head by head.
  bool value_norm = false;      // So are values, with no weight.
  bool attention_gate = false;  // Each head's query is followed by a sigmoid gate for its output.
  bool latent_attention = false;
  RecurrentKind recurrent = RecurrentKind::kNone;
  bool gguf_tiles_heads = false;  // The converter reorders the recurrent value heads.

  bool gated_mlp = true;
  bool clamped_experts =
      false;  // gpt-oss's activation, and in safetensors its interleaved, transposed experts.

  // Derive settings from others: first the model's, then each layer's own copy.
  void (*adjust)(json::object& settings, Format format) = nullptr;
  void (*adjust_layer)(json::object& settings, int layer) = nullptr;
};

// The family that a checkpoint's contents name. Fails, listing the known ones, if there is none.
const Family& family_of(const Checkpoint& checkpoint);

}  // namespace rushlight
