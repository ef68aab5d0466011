#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

// Results go to standard output, and everything else to standard error. On a terminal, control
// characters are shown as pictures, so that a model's text cannot send escape sequences.
namespace rushlight::cli {

void print_result(std::string_view text);
// Text beside the result, dimmed on a terminal.
void print_aside(std::string_view text);
// The same, as a line.
void print_note(std::string_view text);
void print_error(std::string_view text);

// Whether results go to a terminal, and NO_COLOR is not set.
bool shows_colours();
// Part of a result, in one of a few colours that repeat.
void print_coloured(std::string_view text, size_t colour);

std::string printable(std::string_view text);

// Thrown when a command finds that it was called wrongly.
struct WrongUsage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Thrown when Ctrl-C ends the command.
struct Interrupted {};

// While one of these lives, Ctrl-C sets a flag instead of ending the program.
class InterruptWatch {
 public:
  InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

  bool interrupted() const;

 private:
  void (*before_)(int);
};

}  // namespace rushlight::cli
