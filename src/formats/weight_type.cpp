#include "formats/weight_type.h"

#include <map>

#include "base/error.h"

namespace rushlight {

WeightType weight_type_from_gguf(std::uint32_t number) {
  for (const BlockLayout& layout : kBlockLayouts) {
    if (static_cast<std::uint32_t>(layout.type) == number) return layout.type;
  }
  static const std::map<std::uint32_t, std::string_view> kRefused = {
      {9, "Q8_1"},   {15, "Q8_K"},  {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"},
      {21, "IQ3_S"}, {22, "IQ2_S"}, {24, "I8"},      {25, "I16"},    {26, "I32"},     {27, "I64"},
      {28, "F64"},   {29, "IQ1_M"}, {34, "TQ1_0"},   {35, "TQ2_0"},  {40, "NVFP4"}};
  const auto refused = kRefused.find(number);
  fail("weight type {} is not supported; use a Q4_K_M, Q8_0 or other K or IQ4 file of this model",
       refused == kRefused.end() ? std::to_string(number) : std::string(refused->second));
}

}  // namespace rushlight
