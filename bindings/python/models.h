#pragma once

#include <nanobind/ndarray.h>

#include <filesystem>
#include <vector>

#include "bindings.h"
#include "rushlight/options.h"

// What the bindings of every kind of model share.
namespace rushlight::python {

template <class Call>
auto without_gil(const Call& call) {
  const ReleaseGil released;
  return call();
}

template <class Model>
Model load_model(const std::filesystem::path& reference, std::string options_json,
                 nanobind::handle progress) {
  LoadOptions options = LoadOptions::from_json({std::move(options_json)});
  options.progress = hub_options({}, progress).progress;
  return without_gil([&] { return Model::load(reference, options); });
}

// An array that owns `values`, without a copy.
inline nanobind::ndarray<nanobind::numpy, float> to_array(std::vector<float> values,
                                                          std::initializer_list<size_t> shape) {
  auto* held = new std::vector<float>(std::move(values));
  const nanobind::capsule owner(held, [](void* it) noexcept { delete static_cast<std::vector<float>*>(it); });
  return {held->data(), shape, owner};
}

}  // namespace rushlight::python
