#include "hub/reference.h"

#include "base/error.h"
#include "hub/names.h"

namespace rushlight::hub {

std::optional<Reference> parse_reference(const std::string& text) {
  const size_t mark = text.find_first_of("@:");
  Reference reference{.repository = text.substr(0, mark)};
  if (!is_repository_name(reference.repository)) return std::nullopt;

  if (mark == std::string::npos) {
    for (const char* extension : {".gguf", ".safetensors", ".json", ".bin", ".model"}) {
      if (text.ends_with(extension)) return std::nullopt;
    }
  } else if (text[mark] == '@') {
    reference.file = text.substr(mark + 1);
    if (!reference.file.ends_with(".gguf")) {
      fail("{}: a .gguf file must follow the @; a branch, tag or commit goes in the revision option", text);
    }
    require_contained(reference.file, "the file name");
  } else {
    reference.quantization = upper_case(text.substr(mark + 1));
    if (reference.quantization.empty())
      fail("{}: a quantization, such as Q4_K_M, must follow the colon", text);
  }
  return reference;
}

}  // namespace rushlight::hub
