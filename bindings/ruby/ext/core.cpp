#include "bindings.h"
#include "rushlight/inspect.h"
#include "rushlight/machine.h"
#include "rushlight/options.h"

namespace rushlight::ruby {
namespace {

// Holds the functions that belong to no model.
struct Host {};

}  // namespace

void raise_in_ruby(const std::exception& error) {
  const VALUE type = dynamic_cast<const WrongType*>(&error) ? rb_eTypeError : rb_path2class("Candle::Error");
  // A message may quote a path, which may hold any bytes.
  const VALUE message = rb_utf8_str_new_cstr(error.what());
  rb_exc_raise(rb_exc_new_str(type, rb_funcall(message, rb_intern("scrub"), 0)));
}

}  // namespace rushlight::ruby

extern "C" [[gnu::visibility("default")]] void Init_core() {
  using namespace rushlight;
  using namespace rushlight::ruby;

  const VALUE candle = rb_define_module("Candle");
  rb_define_const(candle, "VERSION", rb_obj_freeze(rb_utf8_str_new_cstr(RUSHLIGHT_VERSION)));
  rb_define_class_under(candle, "Error", rb_eRuntimeError);

  const VALUE core = rb_define_module_under(candle, "Core");
  Class<Host>(core, "Host")
      .quick("usable_cores", [] { return usable_cores(); })
      .slow("has_gpu", [] { return usable_devices().size() > 1; })
      .slow("check_options", [](const Json& options) { LoadOptions::from_json(options).check(); })
      .slow("check_undamaged", [](const std::string& path) { inspect(path); })
      .slow("locate", [](const std::string& reference, const std::string& revision) {
        return locate(reference, {revision, check_download}).string();
      });
  bind_tokenizer(core);
  bind_language_model(core);
  bind_encoders(core);
}
