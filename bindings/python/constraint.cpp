#include "rushlight/constraint.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "models.h"

namespace rushlight::python {

namespace nb = nanobind;

void bind_constraint(nb::module_& module) {
  using Bitmask = nb::ndarray<std::uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  // These keep the GIL, which is their lock: most take less time than handing it over would.
  nb::class_<Matcher>(module, "Matcher")
      .def(nb::init<const Matcher&>())
      .def("bitmask_words", &Matcher::bitmask_words)
      .def("fill_bitmask",
           [](const Matcher& self, const Bitmask& mask) { self.fill_bitmask({mask.data(), mask.size()}); })
      .def("advance", &Matcher::advance)
      .def("is_complete", &Matcher::is_complete);

  nb::class_<Constraint>(module, "Constraint")
      .def_static(
          "json_schema", [](std::string schema) { return Constraint::json_schema({std::move(schema)}); },
          WithoutGil())
      .def_static(
          "regex", [](const std::string& pattern) { return Constraint::regex(pattern); }, WithoutGil())
      .def_static("choices", &Constraint::choices, WithoutGil())
      .def("accepts",
           [](const Constraint& self, const nb::bytes& text) {
             const std::string_view view(text.c_str(), text.size());
             return without_gil([&] { return self.accepts(view); });
           })
      .def("matcher", &Constraint::matcher, WithoutGil());
}

}  // namespace rushlight::python
