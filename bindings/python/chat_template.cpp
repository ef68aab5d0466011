#include "rushlight/chat_template.h"

#include <nanobind/stl/string.h>

#include "bindings.h"

namespace rushlight::python {

namespace nb = nanobind;

void bind_chat_template(nb::module_& module) {
  nb::class_<ChatTemplate>(module, "ChatTemplate")
      .def("__init__",
           [](ChatTemplate* self, const nb::bytes& source) {
             const std::string_view text(source.c_str(), source.size());
             const ReleaseGil released;
             new (self) ChatTemplate(text);
           })
      .def("render", [](const ChatTemplate& self, const nb::bytes& variables) {
        const Json json{std::string(variables.c_str(), variables.size())};
        const ReleaseGil released;
        return self.render(json);
      });
}

}  // namespace rushlight::python
