#pragma once

#include <string>

namespace rushlight::cli {

// The contents of a file, or of standard input for "-".
std::string read_bytes(const std::string& path);

// The same, without a byte-order mark and with LF for CRLF.
std::string read_text(const std::string& path);

// Standard input as a prompt: text, without the line ends that close it.
std::string read_prompt();

}  // namespace rushlight::cli
