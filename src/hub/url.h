#pragma once

#include <string>
#include <string_view>

namespace rushlight::hub {

// `scheme://host:port`. It has no password or signature in it, so it is fit for an error message.
std::string origin_of(const std::string& url);

// Where `link` leads from the page at `base`.
std::string follow_link(const std::string& base, const std::string& link);

// `text` percent-encoded, but for letters, digits, `-._~` and the characters in `kept`.
std::string url_escaped(std::string_view text, std::string_view kept = {});

}  // namespace rushlight::hub
