#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace rushlight {

// One stage of a sentence-transformers model.
struct SentenceModule {
  std::string type;            // Such as "Pooling". A class from outside that library keeps its full name.
  std::filesystem::path path;  // Of its files, within the model's folder.
};

// The stages that a folder's modules.json lists, in order; none if there is no such file.
std::vector<SentenceModule> read_sentence_modules(const std::filesystem::path& folder);

}  // namespace rushlight
