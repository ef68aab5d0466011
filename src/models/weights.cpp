#include "models/weights.h"

#include "formats/tensor_views.h"
#include "models/quantization_plan.h"

namespace rushlight {

Weights::Weights(const Checkpoint& checkpoint, const Family& family, Backend& backend, Options options,
                 ModelInfo& info)
    : names_(checkpoint, family),
      backend_(backend),
      options_(options),
      transposed_(family.transposed && checkpoint.format == Format::kSafetensors),
      info_(info) {}

Tensor Weights::tensor(const std::string& role, const std::vector<std::int64_t>& shape,
                       std::string_view suffix) {
  return names_.take(names_.require(role, suffix), shape);
}

std::vector<float> Weights::values(const std::string& role, int count, std::string_view suffix) {
  return tensor(role, {count}, suffix).to_floats();
}

Vector Weights::vector(const std::string& role, int count, std::string_view suffix) {
  return backend_.prepare_vector(values(role, count, suffix));
}

std::vector<Weights::Taken> Weights::take(const std::vector<Part>& parts, int columns,
                                          const std::string& fused, int slices) {
  const auto take_whole = [&](const std::string& role, int rows) {
    std::vector<std::int64_t> shape = {rows};
    if (slices > 0) shape.insert(shape.begin(), slices);
    Taken taken{.role = role};
    if (has(role, "bias")) taken.bias = tensor(role, shape, "bias").to_floats();
    shape.push_back(columns);
    taken.matrix =
        transposed_ && names_.layer() ? transposed(tensor(role, {columns, rows})) : tensor(role, shape);
    return taken;
  };
  std::vector<Taken> taken;
  if (!has(fused)) {
    for (const auto& [role, rows] : parts) taken.push_back(take_whole(role, rows));
    return taken;
  }

  int all_rows = 0;
  for (const Part& part : parts) all_rows += part.rows;
  const Taken whole = take_whole(fused, all_rows);
  for (int first = 0; const auto& [role, rows] : parts) {
    Taken& part = taken.emplace_back(
        Taken{role, slices > 0 ? in_slices(every(whole.matrix, all_rows, first, rows), slices)
                               : slice_rows(whole.matrix, first, rows)});
    for (size_t at = first; at < whole.bias.size(); at += all_rows) {
      part.bias.insert(part.bias.end(), &whole.bias[at], &whole.bias[at] + rows);
    }
    first += rows;
  }
  return taken;
}

Backend::Use Weights::plan(const Taken& part) const {
  if (layout_of(part.matrix.type).quantized()) return {};
  const MatrixPlace place = {part.role, part.matrix.columns(), names_.layer().value_or(0), options_.layers};
  return {.quantize = planned_type(options_.quantize, place)};
}

Linear Weights::prepare(const std::vector<Taken>& parts, double share) {
  Linear linear;
  std::vector<float> bias;
  bool biased = false;
  for (const Taken& part : parts) {
    biased = biased || !part.bias.empty();
    part.bias.empty() ? bias.insert(bias.end(), part.matrix.rows(), 0)
                      : bias.insert(bias.end(), part.bias.begin(), part.bias.end());
    linear.parts.push_back(matrix(part.matrix, plan(part), share));
  }
  if (biased) linear.bias = backend_.prepare_vector(bias);
  return linear;
}

std::shared_ptr<const Matrix> Weights::table(const std::string& role, int rows, int columns) {
  return matrix(tensor(role, {rows, columns}), {.multiplied = false}, 0);
}

std::shared_ptr<const Matrix> Weights::matrix(const Tensor& tensor, Backend::Use use, double share) {
  const auto count = static_cast<std::uint64_t>(checked_size(tensor.shape));
  const size_t bytes = backend_.matrix_bytes(tensor, use);
  info_.parameters += count;
  info_.weight_types[std::string(layout_of(use.quantize.value_or(tensor.type)).name)] += count;
  info_.weight_bytes += bytes;
  info_.bytes_per_token += static_cast<std::uint64_t>(share * static_cast<double>(bytes));
  if (names_.layer()) {
    info_.products_per_token += static_cast<std::uint64_t>(share * static_cast<double>(count));
  }
  if (!options_.measure_only) return backend_.prepare(tensor, use);

  auto outline = std::make_shared<Matrix>();
  outline->slices = tensor.slices();
  outline->rows = tensor.rows() / tensor.slices();
  outline->columns = tensor.columns();
  return outline;
}

}  // namespace rushlight
