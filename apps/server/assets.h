#pragma once

#include <map>
#include <string_view>

namespace rushlight::server {

// The bytes of openapi.json and of the playground's files, by name, as they were at build time.
extern const std::map<std::string_view, std::string_view> kAssets;

}  // namespace rushlight::server
