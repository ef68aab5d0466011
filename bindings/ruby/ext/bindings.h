#pragma once

#include "gvl.h"
#include "values.h"

// The native half of the gem, Candle::Core. The classes that users see wrap these, in lib/candle.
namespace rushlight::ruby {

// Defines a Ruby class that holds a T, and its methods from lambdas. A lambda whose first parameter is a
// reference to T is an instance method, and any other is a method of the class.
template <class T>
class Class {
 public:
  Class(VALUE core, const char* name) {
    Handle<T>::ruby_class = rb_define_class_under(core, name, rb_cObject);
    rb_undef_alloc_func(Handle<T>::ruby_class);
  }

  // For what returns at once.
  template <class Function>
  Class& quick(const char* name, Function) {
    return define<Function, false>(name, &Function::operator());
  }

  // Releases the GVL.
  template <class Function>
  Class& slow(const char* name, Function) {
    return define<Function, true>(name, &Function::operator());
  }

 private:
  template <class Function, bool kSlow, class Result, class... Parameters>
  Class& define(const char* name, Result (Function::*)(Parameters...) const) {
    static constexpr bool kHasSelf =
        std::same_as<std::tuple_element_t<0, std::tuple<std::remove_cvref_t<Parameters>..., void>>, T>;
    VALUE (*method)(int, VALUE*, VALUE) = [](int count, VALUE* given, VALUE self) {
      rb_check_arity(count, sizeof...(Parameters) - kHasSelf, sizeof...(Parameters) - kHasSelf);
      const VALUE result = enter([&] {
        int next = -kHasSelf;
        [[maybe_unused]] const auto take = [&] { return next++ < 0 ? self : given[next - 1]; };
        // Braces convert the arguments in order.
        std::tuple<decltype(from_ruby<std::remove_cvref_t<Parameters>>(self))...> arguments{
            from_ruby<std::remove_cvref_t<Parameters>>(take())...};
        return call<kSlow>([&] { return std::apply(Function(), std::move(arguments)); });
      });
      RB_GC_GUARD(self);
      return result;
    };
    rb_define_method(kHasSelf ? Handle<T>::ruby_class : rb_singleton_class(Handle<T>::ruby_class), name,
                     method, -1);
    return *this;
  }

  template <bool kSlow, class Work>
  static VALUE call(const Work& work) {
    using Result = decltype(work());
    if constexpr (std::is_void_v<Result>) {
      kSlow ? without_gvl(work) : work();
      return Qnil;
    } else {
      std::optional<Result> result;
      call<kSlow>([&] { result.emplace(work()); });
      if constexpr (Plain<Result>) {
        return protect([&] { return to_ruby(*result); });
      } else {
        return Handle<Result>::wrap(*std::move(result));
      }
    }
  }
};

void bind_encoders(VALUE core);
void bind_language_model(VALUE core);
void bind_tokenizer(VALUE core);

}  // namespace rushlight::ruby
