#include "console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace rushlight::cli {
namespace {

volatile std::sig_atomic_t interrupt_seen = 0;

void write_to(std::FILE* stream, std::string_view text) {
  const std::string shown = isatty(fileno(stream)) ? printable(text) : std::string(text);
  const bool written =
      std::fwrite(shown.data(), 1, shown.size(), stream) == shown.size() && std::fflush(stream) == 0;
  if (!written && stream == stdout) {
    throw std::system_error(errno, std::generic_category(), "cannot write the result");
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '\r') continue;
    if (byte < ' ' && byte != '\n' && byte != '\t') {
      shown += {'\xE2', '\x90', static_cast<char>(0x80 + byte)};  // From U+2400, the control pictures.
    } else if (byte == 0xC2 && at + 1 < text.size() && static_cast<unsigned char>(text[at + 1]) < 0xA0) {
      shown += "\uFFFD";  // The C1 controls, which include a one-character escape.
      ++at;
    } else {
      shown += text[at];
    }
  }
  return shown;
}

void print_result(std::string_view text) { write_to(stdout, text); }

void print_aside(std::string_view text) {
  const bool dim = isatty(STDERR_FILENO);
  if (dim) std::fputs("\033[2m", stderr);
  write_to(stderr, text);
  if (dim) std::fputs("\033[0m", stderr);
}

void print_note(std::string_view text) {
  print_aside(text);
  std::fputs("\n", stderr);
}

void print_error(std::string_view text) { write_to(stderr, fmt::format("rushlight: {}\n", text)); }

bool shows_colours() {
  const char* refusal = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) && !(refusal && *refusal);
}

void print_coloured(std::string_view text, size_t colour) {
  constexpr int kCodes[] = {36, 33, 35, 32, 34, 31};
  fmt::print("\033[1;{}m{}\033[0m", kCodes[colour % std::size(kCodes)], printable(text));
}

InterruptWatch::InterruptWatch() {
  interrupt_seen = 0;
  before_ = std::signal(SIGINT, [](int) { interrupt_seen = 1; });
}

InterruptWatch::~InterruptWatch() { std::signal(SIGINT, before_); }

bool InterruptWatch::interrupted() const { return interrupt_seen != 0; }

}  // namespace rushlight::cli
