#pragma once

#include <string>
#include <vector>

#include "formats/checkpoint.h"

namespace rushlight {

// What a model was made to do, going by its settings, its template and the names of the files beside it.
// `chat_template` is used instead of the model's own, unless it is empty.
std::vector<std::string> find_abilities(const Checkpoint& checkpoint, const std::string& chat_template,
                                        const std::vector<std::string>& neighbours, bool is_decoder);

}  // namespace rushlight
