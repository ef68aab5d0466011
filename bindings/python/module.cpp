#include "bindings.h"
#include "rushlight/error.h"

NB_MODULE(_core, module) {
  nanobind::set_leak_warnings(false);  // What a daemon thread holds at exit is never freed.
  const nanobind::exception<rushlight::Error> error(module, "Error");
  error.attr("__module__") = "rushlight";
  error.attr("__doc__") = "Every failure that Rushlight reports.";
  module.attr("__version__") = RUSHLIGHT_VERSION;

  rushlight::python::bind_chat_template(module);
  rushlight::python::bind_hub(module);
  rushlight::python::bind_inspect(module);
  rushlight::python::bind_tokenizer(module);
  rushlight::python::bind_constraint(module);
  rushlight::python::bind_encoders(module);
  rushlight::python::bind_language_model(module);
  rushlight::python::bind_perplexity(module);
}
