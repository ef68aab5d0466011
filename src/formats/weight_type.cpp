#include "formats/weight_type.h"

#include <map>

namespace rushlight {

std::optional<WeightType> weight_type_from_gguf(std::uint32_t number) {
  for (const BlockLayout& layout : kBlockLayouts) {
    if (static_cast<std::uint32_t>(layout.type) == number) return layout.type;
  }
  return std::nullopt;
}

std::string gguf_type_name(std::uint32_t number) {
  if (const auto type = weight_type_from_gguf(number)) return std::string(layout_of(*type).name);
  static const std::map<std::uint32_t, std::string_view> kRefused = {
      {9, "Q8_1"},   {15, "Q8_K"},  {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"},
      {21, "IQ3_S"}, {22, "IQ2_S"}, {24, "I8"},      {25, "I16"},    {26, "I32"},     {27, "I64"},
      {28, "F64"},   {29, "IQ1_M"}, {34, "TQ1_0"},   {35, "TQ2_0"},  {40, "NVFP4"}};
  const auto refused = kRefused.find(number);
  return refused == kRefused.end() ? std::to_string(number) : std::string(refused->second);
}

}  // namespace rushlight
