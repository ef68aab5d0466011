#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "text/tokenizer/text.h"

// The two ways in which a vocabulary of strings names raw bytes.
namespace rushlight::tokenization {

// Byte-level vocabularies write each byte as one printable character: a space is "Ġ".
void spell_bytes(TextView text, Text& spelled);
Text spell_bytes(TextView text);
// The reverse. A token with a character outside that alphabet stays as it is.
void unspell_bytes(std::string& token);

// Byte fallback gives each byte a token: "<0x0A>".
std::string byte_token(unsigned char byte);
std::optional<char> byte_of_token(std::string_view token);

}  // namespace rushlight::tokenization
