#include "rushlight/hub.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"

namespace rushlight::python {

namespace nb = nanobind;

HubOptions hub_options(std::string revision, nb::handle progress) {
  const auto report = [progress](const DownloadProgress& state) {
    check_signals();
    if (progress.is_none() || state.file.empty()) return;
    with_gil([&] { progress(state.file, state.bytes_done, state.bytes_total); });
  };
  return {.revision = std::move(revision), .progress = report};
}

void bind_hub(nb::module_& module) {
  nb::class_<CachedModel>(module, "CachedModel")
      .def_ro("reference", &CachedModel::reference)
      .def_ro("bytes", &CachedModel::bytes)
      .def_ro("path", &CachedModel::path);

  for (const auto& [name, function] : {std::pair("pull", &pull), std::pair("locate", &locate)}) {
    module.def(
        name,
        [find = function](const std::filesystem::path& reference, std::string revision, nb::handle progress) {
          const HubOptions options = hub_options(std::move(revision), progress);
          const ReleaseGil released;
          return find(reference, options);
        },
        nb::arg("reference"), nb::arg("revision"), nb::arg("progress").none());
  }
  module.def("list_cached", &list_cached, WithoutGil());
  module.def("remove_cached", &remove_cached, WithoutGil());
}

}  // namespace rushlight::python
