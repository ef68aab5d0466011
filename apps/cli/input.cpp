#include "input.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstdio>
#include <cstring>
#include <memory>

#include "rushlight/error.h"

namespace rushlight::cli {

std::string read_bytes(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
  std::FILE* file = path == "-" ? stdin : opened.get();
  std::string bytes;
  char buffer[1 << 16];
  while (file && !std::feof(file) && !std::ferror(file)) {
    bytes.append(buffer, std::fread(buffer, 1, sizeof buffer, file));
    if (bytes.size() > kMaxInputBytes) {
      throw Error(fmt::format("{} is past the limit of {} bytes", name, kMaxInputBytes));
    }
  }
  if (!file || std::ferror(file)) throw Error(fmt::format("cannot read {}: {}", name, std::strerror(errno)));
  return bytes;
}

std::string read_text(const std::string& path) {
  std::string text = boost::replace_all_copy(read_bytes(path), "\r\n", "\n");
  refuse_zero_bytes(text);
  return text.erase(0, text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

void refuse_zero_bytes(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error("the text has a zero byte, and so may be UTF-16; save it as UTF-8");
  }
}

std::string read_prompt() {
  std::string text = read_text("-");
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

PipedInput poll_input(int milliseconds) {
  struct stat status{};
  if (fstat(STDIN_FILENO, &status) != 0) return PipedInput::kNone;
  // Some parents, such as Node.js, make their pipes from sockets.
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
    return PipedInput::kNone;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, milliseconds) <= 0) return PipedInput::kSilent;
  return std::ungetc(std::getchar(), stdin) == EOF ? PipedInput::kNone : PipedInput::kWaiting;
}

}  // namespace rushlight::cli
