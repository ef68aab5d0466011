#include "models/families/families.h"

namespace rushlight::families {
namespace {

void adjust_granite4(json::object& settings, Format format) {
  const Settings given(settings);
  if (format != Format::kGguf) {
    settings["use_rope"] = get_or<std::string>(given.values(), "position_embedding_type", "nope") == "rope";
    return;
  }
  settings["use_rope"] = get_or(given.values(), "rope.scaling.finetuned", true);
  settings["mamba_d_conv"] = given.size("ssm.conv_kernel");
  settings["mamba_d_state"] = given.size("ssm.state_size");
  settings["mamba_n_groups"] = given.size("ssm.group_count");
  settings["mamba_n_heads"] = given.size("ssm.time_step_rank");
  settings["mamba_d_head"] = given.size("ssm.inner_size") / given.size("ssm.time_step_rank");
}

}  // namespace

// Llama with four multipliers, which its files give.
Family granite() { return derive(llama(), {"granite"}, "granite"); }

// Mamba-2 layers among attention layers. Its MLP is the shared expert, with or without routed ones.
Family granite4() {
  Family family =
      derive(granite(), {"granitemoehybrid"}, "granitehybrid", {{"mamba_d_conv", 4}, {"mamba_n_groups", 1}});
  family.tensors.insert({{"ssm_in", {"layers.#.mamba.in_proj"}},
                         {"ssm_conv1d", {"layers.#.mamba.conv1d"}},
                         {"ssm_a", {"layers.#.mamba.A_log"}},
                         {"ssm_d", {"layers.#.mamba.D"}},
                         {"ssm_dt", {"layers.#.mamba.dt"}},
                         {"ssm_norm", {"layers.#.mamba.norm"}},
                         {"ssm_out", {"layers.#.mamba.out_proj"}},
                         {"ffn_gate_up_shexp", {"layers.#.shared_mlp.input_linear"}}});
  family.tensors["ffn_down_shexp"] = {"layers.#.shared_mlp.output_linear"};
  family.tensors["ffn_gate_inp"] = {"layers.#.block_sparse_moe.router.layer"};
  family.tensors["ffn_gate_up_exps"] = {"layers.#.block_sparse_moe.input_linear"};
  family.tensors["ffn_down_exps"] = {"layers.#.block_sparse_moe.output_linear"};
  family.recurrent = RecurrentKind::kMamba2;
  family.adjust = adjust_granite4;
  return family;
}

}  // namespace rushlight::families
