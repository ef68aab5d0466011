// write_logits MODEL TOKEN... writes the logits as raw floats, for a build that Python cannot load.

#include <cstdio>
#include <string>

#include "rushlight/language_model.h"

int main(int count, char** arguments) {
  if (count < 3) return 2;
  std::vector<rushlight::Token> tokens;
  for (int index = 2; index < count; ++index) tokens.push_back(std::stoi(arguments[index]));
  const std::vector<float> logits = rushlight::LanguageModel::load(arguments[1]).logits(tokens);
  return std::fwrite(logits.data(), sizeof(float), logits.size(), stdout) == logits.size() ? 0 : 1;
}
