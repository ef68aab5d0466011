#pragma once

#include <concepts>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "boundary.h"
#include "rushlight/types.h"

// Conversions between Ruby's values and C++'s. Both ways copy, so the garbage collector may move or free
// anything while native code runs.
namespace rushlight::ruby {

// A Ruby object that owns a T. The garbage collector is told what it weighs.
template <class T>
class Handle {
 public:
  static inline VALUE ruby_class = Qnil;

  static VALUE wrap(T value) {
    const VALUE object = protect([] { return rb_data_typed_object_wrap(ruby_class, nullptr, &kType); });
    auto* owned = new T(std::move(value));
    RTYPEDDATA_DATA(object) = owned;
    rb_gc_adjust_memory_usage(bytes(owned));
    return object;
  }

  static T& unwrap(VALUE object) {
    if (!rb_typeddata_is_kind_of(object, &kType)) throw WrongType("expected an object of another class");
    return *static_cast<T*>(RTYPEDDATA_DATA(object));
  }

 private:
  static size_t bytes(const void* owned) {
    constexpr size_t kBytesPerToken = 64;  // Of a vocabulary, roughly.
    [[maybe_unused]] const T& value = *static_cast<const T*>(owned);
    if constexpr (requires { value.info(); }) return sizeof(T) + value.info().weight_bytes;
    if constexpr (requires { value.spelling(0); }) return sizeof(T) + value.size() * kBytesPerToken;
    return sizeof(T);
  }

  static void destroy(void* owned) {
    rb_gc_adjust_memory_usage(-static_cast<ssize_t>(bytes(owned)));
    delete static_cast<T*>(owned);
  }

  static constexpr rb_data_type_t kType = {.wrap_struct_name = "rushlight",
                                           .function = {.dfree = destroy, .dsize = bytes},
                                           .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED};
};

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <class T>
concept Tuple = requires { std::tuple_size<T>::value; };

// Floats that cross as one binary String, since a Ruby object for each would cost more than making them.
struct PackedFloats {
  std::vector<float> values;
};

template <class T>
concept Plain = std::is_arithmetic_v<T> || Optional<T> || Tuple<T> || std::ranges::range<T> ||
                std::same_as<T, Json> || std::same_as<T, PackedFloats>;

// Calls nothing that may raise.
template <class T>
decltype(auto) from_ruby(VALUE value) {
  if constexpr (!Plain<T>) {
    return Handle<T>::unwrap(value);
  } else if constexpr (std::same_as<T, bool>) {
    return static_cast<bool>(RTEST(value));
  } else if constexpr (std::integral<T>) {
    if (!RB_FIXNUM_P(value) || !std::in_range<T>(RB_FIX2LONG(value))) {
      throw WrongType("expected an Integer that is in range");
    }
    return static_cast<T>(RB_FIX2LONG(value));
  } else if constexpr (std::floating_point<T>) {
    if (!RB_FLOAT_TYPE_P(value)) throw WrongType("expected a Float");
    return static_cast<T>(rb_float_value(value));
  } else if constexpr (std::same_as<T, std::string> || std::same_as<T, Json>) {
    if (!RB_TYPE_P(value, T_STRING)) throw WrongType("expected a String");
    return T{std::string(RSTRING_PTR(value), RSTRING_LEN(value))};
  } else if constexpr (Optional<T>) {
    return NIL_P(value) ? T() : T(from_ruby<typename T::value_type>(value));
  } else {
    if (!RB_TYPE_P(value, T_ARRAY)) throw WrongType("expected an Array");
    T list;
    list.reserve(RARRAY_LEN(value));
    for (long index = 0; index < RARRAY_LEN(value); ++index) {
      list.push_back(from_ruby<typename T::value_type>(rb_ary_entry(value, index)));
    }
    return list;
  }
}

// For use inside `protect`. Tuples, pairs and containers become Arrays.
template <Plain T>
VALUE to_ruby(const T& value) {
  if constexpr (std::same_as<T, bool>) {
    return value ? Qtrue : Qfalse;
  } else if constexpr (std::integral<T>) {
    return rb_ll2inum(static_cast<long long>(value));
  } else if constexpr (std::floating_point<T>) {
    return rb_float_new(value);
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
    return (rb_utf8_str_new)(value.data(), std::ssize(value));  // The function: its macro is for literals.
  } else if constexpr (std::same_as<T, Json>) {
    return to_ruby(value.text);
  } else if constexpr (std::same_as<T, PackedFloats>) {
    return rb_str_new(reinterpret_cast<const char*>(value.values.data()),
                      value.values.size() * sizeof(float));
  } else if constexpr (Optional<T>) {
    return value ? to_ruby(*value) : Qnil;
  } else {
    const VALUE array = rb_ary_new();
    if constexpr (Tuple<T>) {
      std::apply([&](const auto&... parts) { (rb_ary_push(array, to_ruby(parts)), ...); }, value);
    } else {
      for (const auto& element : value) rb_ary_push(array, to_ruby(element));
    }
    return array;
  }
}

}  // namespace rushlight::ruby
