#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/operands.h"
#include "formats/checkpoint.h"
#include "models/settings.h"

namespace rushlight {

// What a lineage's files leave unsaid. A family states only how it differs from its parent, and
// sizes come from the file. Tensors are known by role, which is the name that GGUF gives them.
struct Family {
  std::vector<std::string> model_types;  // In config.json.
  std::string architecture;              // In GGUF; empty if it is stored as another family.

  json::object defaults;                       // Settings that a file may leave out.
  std::map<std::string, std::string> tensors;  // Role to name in safetensors; "#" is the layer's number.

  Pairing pairing = Pairing::kHalves;
  Pairing gguf_pairing = Pairing::kHalves;  // The converter reorders some families' queries and keys.
  bool head_norms = false;                  // Queries and keys are normalized head by head.

  // Derives settings from the others, before any layer reads them.
  void (*adjust)(json::object& settings, Format format) = nullptr;
};

// The family that a checkpoint's contents name. Fails, listing the known ones, if there is none.
const Family& family_of(const Checkpoint& checkpoint);

// The checkpoint's settings, in config.json's terms, completed by the family.
Settings read_settings(const Checkpoint& checkpoint, const Family& family);

}  // namespace rushlight
