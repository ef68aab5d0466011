#pragma once

#include <string>

namespace rushlight::cli {

// The contents of a file, or of standard input for "-".
std::string read_bytes(const std::string& path);

// The same, without a byte-order mark and with LF for CRLF.
std::string read_text(const std::string& path);

// Standard input as a prompt: text, without the one line end that closes it.
std::string read_prompt();

// The same, for a command that can do without: it is empty unless standard input is a file, or a pipe that
// delivers within 200 ms. Scripts often leave an idle pipe open, and must not hang.
std::string read_prompt_if_piped();

}  // namespace rushlight::cli
