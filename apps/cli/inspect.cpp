#include "rushlight/inspect.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "console.h"

namespace rushlight::cli {
namespace {

void print_row(std::string_view label, std::string_view text) {
  print_result(fmt::format("{:<12}{}\n", label, text.empty() ? "unknown" : text));
}

std::string format_count(std::uint64_t count) {
  const auto value = static_cast<double>(count);
  if (value >= 1e9) return fmt::format("{:.2f} billion", value / 1e9);
  return value >= 1e6 ? fmt::format("{:.1f} million", value / 1e6) : std::to_string(count);
}

std::string weight_types(const Inspection& model) {
  std::vector<std::pair<std::string, double>> types(model.weight_types.begin(), model.weight_types.end());
  std::ranges::stable_sort(types,
                           [](const auto& left, const auto& right) { return left.second > right.second; });
  std::string text;
  for (const auto& [type, share] : types) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", type,
                        share < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share));
  }
  return text;
}

std::string abilities(const Inspection& model) {
  std::string text = fmt::format("{}", fmt::join(model.abilities, ", "));
  if (!model.unsupported_abilities.empty()) {
    text += fmt::format(" (this release cannot use {})", fmt::join(model.unsupported_abilities, ", "));
  }
  return text;
}

std::string memory(const MemoryNeed& need) {
  return fmt::format("{} at {} tokens: weights {}, {}{}working buffers about {}", format_bytes(need.total()),
                     need.context, format_bytes(need.weights),
                     need.kv > 0 ? fmt::format("KV {}, ", format_bytes(need.kv)) : "",
                     need.state > 0 ? fmt::format("recurrent state {}, ", format_bytes(need.state)) : "",
                     format_bytes(need.working));
}

// Ctrl-C unwinds, so that the headers that were fetched are deleted.
Inspection inspect_until_interrupted(const Arguments& arguments) {
  const InterruptWatch watch;
  LoadOptions options = arguments.load;
  options.progress = [&](const DownloadProgress& state) {
    if (watch.interrupted()) throw Interrupted();
    if (arguments.load.progress) arguments.load.progress(state);
  };
  Inspection model = inspect(arguments.model, options);
  if (watch.interrupted()) throw Interrupted();
  return model;
}

}  // namespace

void run_inspect(const Arguments& arguments) {
  const Inspection model = inspect_until_interrupted(arguments);
  if (arguments.json) return print_result(model.to_json().text + "\n");
  print_row("Family", model.family);
  print_row("Files", fmt::format("{}, {}", model.format, format_bytes(model.file_bytes)));
  print_row("Parameters", model.parameters ? format_count(*model.parameters) : "");
  print_row("Weights", weight_types(model));
  print_row("Layers", model.layers ? std::to_string(*model.layers) : "");
  print_row("Context", model.context ? fmt::format("{} tokens", *model.context) : "");
  print_row("Abilities", abilities(model));
  print_row("Device", fmt::format("{} ({})", model.device, model.backend));
  print_row("Why", model.device_reason);
  print_row("Memory", model.memory ? memory(*model.memory) : "");
  print_row("Budget", format_bytes(model.memory_budget));
  print_row("Runs here", model.problem ? "no: " + *model.problem : "yes");
}

}  // namespace rushlight::cli
