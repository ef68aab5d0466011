#pragma once

#include <string>
#include <string_view>

namespace rushlight::cli {

constexpr size_t kMaxInputBytes = 100'000'000;  // Of anything that is held whole.
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The contents of a file, or of standard input for "-".
std::string read_bytes(const std::string& path);

// The same, without a byte-order mark and with LF for CRLF.
std::string read_text(const std::string& path);

// UTF-16 with no byte-order mark would otherwise pass for UTF-8.
void refuse_zero_bytes(std::string_view text);

// Standard input as a prompt: text, without the one line end that closes it.
std::string read_prompt();

enum class PipedInput { kNone, kSilent, kWaiting };

// Whether standard input is a file or a pipe with something to read, waiting that long to see.
PipedInput poll_input(int milliseconds);

}  // namespace rushlight::cli
