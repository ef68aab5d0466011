#pragma once

#include <string>
#include <vector>

#include "formats/checkpoint.h"
#include "rushlight/encoder_model.h"

// What a model's files say that it is for. Its name is never looked at.
namespace rushlight {

// As config.json or the GGUF file names it.
std::string family_name(const Checkpoint& checkpoint);
// A GGUF file's name for a setting of its family.
std::string gguf_key(const Checkpoint& checkpoint, std::string_view setting);
// Whether config.json's class, such as BertForSequenceClassification, ends so.
bool has_class_ending(const Checkpoint& checkpoint, std::string_view end);

// By index. Empty if the files name none.
std::vector<std::string> read_labels(const Checkpoint& checkpoint);

ModelKind kind_of(const Checkpoint& checkpoint);
// Fails, saying what to use instead, unless the model can serve as `wanted`.
void require_kind(const Checkpoint& checkpoint, ModelKind wanted);

}  // namespace rushlight
