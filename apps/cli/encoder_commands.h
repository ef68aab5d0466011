#pragma once

#include "commands.h"
#include "rushlight/classifier.h"
#include "rushlight/embedder.h"
#include "rushlight/reranker.h"

namespace rushlight::cli {

// What embed, rerank, classify and ner take beside the common arguments.
struct EncoderArguments {
  using Labelled = std::vector<std::pair<std::string, std::string>>;

  std::optional<std::string> field;  // Of the JSON object on each line.
  bool by_tokens = false;            // A result for each token.

  EmbedOptions embed;
  std::optional<std::string> output;

  RerankOptions rerank;
  std::string query;
  bool sorts = true;

  ClassifyOptions classify;

  bool by_lines = false;
  float threshold = 0;
  Labelled patterns;
  Labelled gazetteers;
  bool case_sensitive = false;
};

void run_embed(const Arguments& arguments, const EncoderArguments& own);
void run_rerank(const Arguments& arguments, const EncoderArguments& own);
void run_classify(const Arguments& arguments, const EncoderArguments& own);
void run_ner(const Arguments& arguments, const EncoderArguments& own);

}  // namespace rushlight::cli
