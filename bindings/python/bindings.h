#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "gil.h"
#include "rushlight/hub.h"

// The native half of the Python package. The typed classes that users see wrap these, in rushlight/*.py.
namespace rushlight::python {

using WithoutGil = nanobind::call_guard<ReleaseGil>;

void bind_chat_template(nanobind::module_& module);

void bind_encoders(nanobind::module_& module);

void bind_constraint(nanobind::module_& module);

void bind_hub(nanobind::module_& module);
// Options with which Ctrl-C stops a download. `progress` is None or a callable of (file, done, total).
// The result borrows it, and is for use inside a ReleaseGil.
HubOptions hub_options(std::string revision, nanobind::handle progress);

void bind_inspect(nanobind::module_& module);

void bind_language_model(nanobind::module_& module);

void bind_perplexity(nanobind::module_& module);

void bind_tokenizer(nanobind::module_& module);

}  // namespace rushlight::python
