#pragma once

#include "models/family.h"

// One file for each lineage. docs/adding-a-model.md walks through an example.
namespace rushlight::families {

Family llama();
Family mistral();
Family mistral3();
Family mixtral();
Family smollm3();

Family bert();
Family distilbert();
Family roberta();
Family mpnet();
Family jina_bert();
Family nomic_bert();
Family modern_bert();
Family deberta();

Family deepseek_v2();
Family deepseek_v3();

Family gemma();
Family gemma2();
Family gemma3();
Family gemma4();
Family gemma4_unified();
Family embedding_gemma();

Family glm();
Family glm4();
Family glm4_moe();

Family gpt2();
Family gpt_oss();

Family granite();
Family granite4();

Family phi2();
Family phi3();

Family qwen2();
Family qwen2_5_vl();
Family qwen2_moe();
Family qwen3();
Family qwen3_vl();
Family qwen3_moe();
Family qwen3_next();
Family qwen3_5();
Family qwen3_5_moe();

// Llama under other names, with settings of its own and the GGUF pairing that most families have.
Family like_llama(std::vector<std::string> model_types, std::string architecture,
                  const json::object& defaults = {});

// `parent` under other names, with settings of its own.
Family derive(Family parent, std::vector<std::string> model_types, std::string architecture,
              const json::object& defaults = {});

}  // namespace rushlight::families
