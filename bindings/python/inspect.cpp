#include "rushlight/inspect.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "bindings.h"

namespace rushlight::python {

namespace nb = nanobind;

void bind_inspect(nb::module_& module) {
  module.def("inspect", [](const std::filesystem::path& reference, std::string options_json) {
    LoadOptions options = LoadOptions::from_json({std::move(options_json)});
    options.progress = hub_options({}, nb::none()).progress;
    const ReleaseGil released;
    return inspect(reference, options).to_json().text;
  });
}

}  // namespace rushlight::python
