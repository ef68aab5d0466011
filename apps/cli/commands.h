#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rushlight/options.h"

namespace rushlight::cli {

// The command line, parsed. Each command reads the part that it has flags for.
struct Arguments {
  std::string model;
  LoadOptions load;
  GenerationOptions generation;
  bool json = false;

  std::optional<std::string> prompt;
  std::optional<std::string> system;
  std::vector<std::string> images;
  std::optional<std::string> jsonl;
  std::string file = "-";
  std::optional<std::string> against;

  bool add_special_tokens = true;
  bool exact = false;

  int prefill_tokens = 512;
  int decode_tokens = 64;
  int depth = 0;
  int repeats = 3;
};

void run_chat(const Arguments& arguments);
void run_complete(const Arguments& arguments);
void run_tokenize(const Arguments& arguments);
void run_perplexity(const Arguments& arguments);
void run_pull(const Arguments& arguments);
void run_list(const Arguments& arguments);
void run_remove(const Arguments& arguments);
void run_inspect(const Arguments& arguments);
void run_bench(const Arguments& arguments);

}  // namespace rushlight::cli
