#pragma once

#include <nanobind/nanobind.h>

// The native half of the Python package. The typed classes that users see wrap these, in rushlight/*.py.
namespace rushlight::python {

void bind_chat_template(nanobind::module_& module);

void bind_tokenizer(nanobind::module_& module);

}  // namespace rushlight::python
