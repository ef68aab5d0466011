#include "rushlight/perplexity.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"

namespace rushlight::python {
namespace {

namespace nb = nanobind;

std::string measure(const LanguageModel& model, std::string_view text, std::optional<LanguageModel> against,
                    std::optional<int> context, std::optional<int> max_tokens, nb::handle progress) {
  const auto report = [progress](std::int64_t done, std::int64_t total) {
    if (!progress.is_none()) with_gil([&] { progress(done, total); });
  };
  const PerplexityOptions options = {std::move(against), context, max_tokens, report, check_signals};
  const ReleaseGil released;
  return perplexity(model, text, options).to_json().text;
}

}  // namespace

void bind_perplexity(nb::module_& module) {
  module.def("perplexity", &measure, nb::arg("model"), nb::arg("text"), nb::arg("against").none(),
             nb::arg("context").none(), nb::arg("max_tokens").none(), nb::arg("progress").none());
}

}  // namespace rushlight::python
