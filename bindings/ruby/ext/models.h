#pragma once

#include "bindings.h"
#include "rushlight/options.h"

namespace rushlight::ruby {

// Defines a model's class, with the methods that every kind of model has.
template <class Model>
Class<Model> model_class(VALUE core, const char* name) {
  return Class<Model>(core, name)
      .slow("load",
            [](const std::string& reference, const Json& given) {
              LoadOptions options = LoadOptions::from_json(given);
              options.progress = check_download;
              return Model::load(reference, options);
            })
      .quick("tokenizer", [](const Model& self) { return self.tokenizer(); })
      .quick("device", [](const Model& self) { return self.device(); })
      .quick("family", [](const Model& self) { return self.info().family; });
}

}  // namespace rushlight::ruby
