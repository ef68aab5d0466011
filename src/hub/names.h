#pragma once

#include <string>
#include <string_view>

// Checks on the names that users and hubs supply, before they become part of a path or a URL.
namespace rushlight::hub {

constexpr size_t kSha1Digits = 40;  // Also the length of a commit.
constexpr size_t kSha256Digits = 64;

bool is_hash(std::string_view text, size_t digits);
bool is_repository_name(std::string_view text);

// Fails unless `name` is a relative path that stays below the folder to which it is appended.
void require_contained(std::string_view name, std::string_view subject);

// These know only ASCII, whatever the locale.
bool is_word_character(char c);
std::string upper_case(std::string text);
std::string trimmed(std::string_view text);

}  // namespace rushlight::hub
