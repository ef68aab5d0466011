#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "rushlight/hub.h"

// The native half of the Python package. The typed classes that users see wrap these, in rushlight/*.py.
namespace rushlight::python {

void bind_chat_template(nanobind::module_& module);

void bind_hub(nanobind::module_& module);
// Options with which Ctrl-C stops a download. `progress` is None or a callable of (file, done, total).
// Call this with the GIL held; the result may be used, copied and destroyed without it.
HubOptions hub_options(std::string revision, nanobind::object progress);

void bind_language_model(nanobind::module_& module);

void bind_tokenizer(nanobind::module_& module);

}  // namespace rushlight::python
