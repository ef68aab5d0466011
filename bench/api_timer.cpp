// The C++ side of ruby_overhead.rb: api_timer CHAT_MODEL EMBEDDER RERANKER TOKENS TEXT...
// For each line that names a task, it does the task and prints the seconds taken and a checksum.

#include <chrono>
#include <iostream>
#include <map>
#include <numeric>

#include "rushlight/embedder.h"
#include "rushlight/language_model.h"
#include "rushlight/reranker.h"

int main(int count, char** arguments) {
  using namespace rushlight;
  if (count < 6) return 2;
  const auto llm = LanguageModel::load(arguments[1], {.prefix_cache = false, .draft = false});
  const auto embedder = Embedder::load(arguments[2]);
  const auto reranker = Reranker::load(arguments[3]);
  const std::vector<std::string> texts(arguments + 5, arguments + count);
  // As GenerationConfig.deterministic.
  const GenerationOptions options = {.max_tokens = std::stoi(arguments[4]),
                                     .temperature = 0,
                                     .top_k = 1,
                                     .repetition_penalty = 1.1F,
                                     .repetition_window = 64,
                                     .ignore_eos = true};

  const auto sum = [](const auto& values) { return std::accumulate(values.begin(), values.end(), 0.0); };
  const auto sum_bytes = [&](const std::string& text) {
    return sum(std::vector<unsigned char>(text.begin(), text.end()));
  };
  const std::map<std::string, std::function<double()>> tasks = {
      {"generate", [&] { return sum_bytes(llm.complete(texts[0], options).text); }},
      {"generate_stream",
       [&] {
         std::string text;
         for (const Delta& delta : llm.complete_stream(texts[0], options)) text += delta.text;
         return sum_bytes(text);
       }},
      {"embedding",
       [&] {
         double total = 0;
         for (const std::string& text : texts) total += sum(embedder.embed({text}).values);
         return total;
       }},
      {"embed_batch", [&] { return sum(embedder.embed(texts).values); }},
      {"rerank", [&] { return sum(reranker.score(texts[0], texts).values); }}};

  std::cout.precision(17);
  for (std::string name; std::getline(std::cin, name);) {
    const auto start = std::chrono::steady_clock::now();
    const double checksum = tasks.at(name)();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cout << taken.count() << ' ' << checksum << '\n' << std::flush;
  }
}
