#include "hub/url.h"

#include <curl/curl.h>

#include <memory>

#include "base/error.h"
#include "hub/http.h"
#include "hub/names.h"

namespace rushlight::hub {
namespace {

class Url {
 public:
  explicit Url(const std::string& text) { go_to(text); }

  void go_to(const std::string& text) {
    check(curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), CURLU_ALLOW_SPACE));
  }

  std::string part(CURLUPart part, unsigned flags = 0) const {
    char* text = nullptr;
    check(curl_url_get(url_.get(), part, &text, flags));
    return std::unique_ptr<char, void (*)(void*)>(text, curl_free).get();
  }

 private:
  static void check(CURLUcode code) {
    if (code == CURLUE_OK) return;
    throw RemoteError(
        fmt::format("HF_ENDPOINT or the hub gave an address that is not valid: {}", curl_url_strerror(code)));
  }

  std::unique_ptr<CURLU, void (*)(CURLU*)> url_{curl_url(), curl_url_cleanup};
};

}  // namespace

std::string origin_of(const std::string& url) {
  const Url parsed(url);
  return fmt::format("{}://{}:{}", parsed.part(CURLUPART_SCHEME), parsed.part(CURLUPART_HOST),
                     parsed.part(CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

std::string follow_link(const std::string& base, const std::string& link) {
  Url url(base);
  url.go_to(link);
  return url.part(CURLUPART_URL);
}

std::string url_escaped(std::string_view text, std::string_view kept) {
  std::string escaped;
  for (const char c : text) {
    if (is_word_character(c) || c == '-' || c == '.' || c == '~' || kept.find(c) != kept.npos) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

}  // namespace rushlight::hub
