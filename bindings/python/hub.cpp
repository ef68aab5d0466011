#include "rushlight/hub.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "bindings.h"

namespace rushlight::python {

namespace nb = nanobind;

HubOptions hub_options(std::string revision, nb::object progress) {
  // The options are copied and destroyed where the GIL is not held.
  const std::shared_ptr<nb::object> callable(new nb::object(std::move(progress)), [](nb::object* object) {
    const nb::gil_scoped_acquire gil;
    delete object;
  });
  const auto report = [callable](const DownloadProgress& state) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!callable->is_none() && !state.file.empty()) {
      (*callable)(state.file, state.bytes_done, state.bytes_total);
    }
  };
  return {.revision = std::move(revision), .progress = report};
}

void bind_hub(nb::module_& module) {
  using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

  nb::class_<CachedModel>(module, "CachedModel")
      .def_ro("reference", &CachedModel::reference)
      .def_ro("bytes", &CachedModel::bytes)
      .def_ro("path", &CachedModel::path);

  for (const auto& [name, function] : {std::pair("pull", &pull), std::pair("locate", &locate)}) {
    module.def(
        name,
        [find = function](const std::filesystem::path& reference, std::string revision, nb::object progress) {
          const HubOptions options = hub_options(std::move(revision), std::move(progress));
          const nb::gil_scoped_release released;
          return find(reference, options);
        },
        nb::arg("reference"), nb::arg("revision"), nb::arg("progress").none());
  }
  module.def("list_cached", &list_cached, ReleaseGil());
  module.def("remove_cached", &remove_cached, ReleaseGil());
}

}  // namespace rushlight::python
