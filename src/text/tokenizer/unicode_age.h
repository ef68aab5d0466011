#pragma once

#include <string_view>

// `tokenizers` classifies and normalizes by the tables of Unicode 8 and 9, and models learned what it gave
// them. Our tables are newer, so these say which characters to leave alone. The ranges were found by
// comparing every character of Unicode 14, and span older characters for which the question never arises.
namespace rushlight::tokenization {

// For a nonspacing mark or a format character.
bool is_after_unicode_8(char32_t code);

// For a mark, or a character that decomposes.
bool is_after_unicode_9(char32_t code);

// For punctuation, as the members of a regular expression's class.
constexpr std::string_view kAfterUnicode8 =
    R"(\x{61D}\x{9FD}-\x{A76}\x{C77}-\x{C84}\x{1B7D}-\x{1B7E}\x{2E43}-\x{2E5D}\x{10EAD}-\x{10F89})"
    R"(\x{1144B}-\x{1145D}\x{11660}-\x{116B9}\x{1183B}-\x{11FFF}\x{12FF1}-\x{12FF2}\x{16E97}-\x{16FE2})"
    R"(\x{1E95E}-\x{1E95F})";

}  // namespace rushlight::tokenization
