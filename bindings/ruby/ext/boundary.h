#pragma once

#include <ruby.h>

#include <exception>
#include <stdexcept>

// Ruby leaves a function by longjmp, which runs no destructors, and C++ by unwinding, which Ruby's frames do
// not survive. So each is turned into the other where the two meet.
namespace rushlight::ruby {

// A Ruby exception, `throw` or thread kill on its way through C++ frames.
struct Jump {
  int state = 0;
};

// An argument that the native function cannot take. It becomes a TypeError.
struct WrongType : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// Runs calls to Ruby. `call` must not throw, nor hold anything that has a destructor.
template <class Call>
VALUE protect(const Call& call) {
  int state = 0;
  const VALUE result = rb_protect(
      // NOLINTNEXTLINE(performance-no-int-to-ptr): Ruby passes every argument as a VALUE.
      [](VALUE address) -> VALUE { return (*reinterpret_cast<const Call*>(address))(); },
      reinterpret_cast<VALUE>(&call), &state);
  if (state != 0) throw Jump{state};
  return result;
}

[[noreturn]] void raise_in_ruby(const std::exception& error);

// Runs the body of a method. What it throws reaches Ruby once all of its frames have unwound.
template <class Body>
VALUE enter(const Body& body) {
  int state = 0;
  try {
    try {
      return body();
    } catch (const std::exception& error) {
      protect([&]() -> VALUE { raise_in_ruby(error); });
    }
  } catch (const Jump& jump) {
    state = jump.state;
  }
  rb_jump_tag(state);
}

}  // namespace rushlight::ruby
