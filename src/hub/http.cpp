#include "hub/http.h"

#include <curl/curl.h>

#include <exception>

#include "base/error.h"
#include "hub/url.h"

namespace rushlight::hub {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxRedirects = 10;
constexpr long kConnectSeconds = 10;
constexpr long kBufferBytes = 512 << 10;
constexpr size_t kMaxUnusedBodyBytes = 1 << 20;

[[noreturn]] void fail_transfer(CURLcode code, const std::string& origin) {
  const std::string message = fmt::format("the request to {} failed: {}", origin, curl_easy_strerror(code));
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      throw RemoteError(message + "; SSL_CERT_FILE names the file of certificate authorities to trust");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
      throw RemoteError(message);
    default:
      throw TransientError(message);
  }
}

// The target in a header such as `<first>; rel="prev", <second>; rel="next"`.
std::string next_link(const std::string& header) {
  const size_t end = header.rfind('>', header.find("rel=\"next\""));
  const size_t start = header.rfind('<', end);
  if (header.find("rel=\"next\"") == header.npos || end == header.npos || start == header.npos) return {};
  return header.substr(start + 1, end - start - 1);
}

}  // namespace

struct Http::Connections {
  Connections() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started == CURLE_OK) pool.reset(curl_multi_init());
    if (!pool) fail("libcurl could not start");
  }

  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> pool{nullptr, curl_multi_cleanup};
};

// One request and its reply. It runs on the multi interface so that the heartbeat is ours to time.
class Http::Transfer {
 public:
  Transfer(const Http& http, const Request& request, std::string url, bool to_hub)
      : pool_(http.connections_->pool.get()), request_(request), url_(std::move(url)), to_hub_(to_hub) {
    const NetworkSettings& settings = http.settings_;
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "rushlight/" RUSHLIGHT_VERSION);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Giving up does not wait for a name lookup that hangs.
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_BUFFERSIZE, kBufferBytes);
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_write);
    set(CURLOPT_WRITEDATA, this);
    if (!settings.ca_file.empty()) set(CURLOPT_CAINFO, settings.ca_file.c_str());
    if (!settings.ca_folder.empty()) set(CURLOPT_CAPATH, settings.ca_folder.c_str());
    if (request.first_byte > 0 || request.last_byte) {
      const std::string last = request.last_byte ? std::to_string(*request.last_byte) : "";
      set(CURLOPT_RANGE, fmt::format("{}-{}", request.first_byte, last).c_str());
    }
    if (to_hub && !settings.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, settings.token.c_str());
    }
    curl_multi_add_handle(pool_, handle_.get());
  }
  ~Transfer() { curl_multi_remove_handle(pool_, handle_.get()); }

  Response run() {
    for (int running = 1;;) {
      const CURLMcode code = curl_multi_perform(pool_, &running);
      if (code != CURLM_OK) fail("libcurl failed: {}", curl_multi_strerror(code));
      if (exception_) std::rethrow_exception(exception_);
      if (running == 0) break;
      if (Clock::now() - last_heard_ > request_.timeout) {
        throw TransientError(
            fmt::format("{} sent nothing for {} s", origin_of(url_), request_.timeout.count()));
      }
      request_.heartbeat();
      curl_multi_poll(pool_, nullptr, 0, kHeartbeatPeriod.count(), nullptr);
    }
    int queued = 0;
    const CURLcode result = curl_multi_info_read(pool_, &queued)->data.result;
    if (result != CURLE_OK && unused_bytes_ <= kMaxUnusedBodyBytes) fail_transfer(result, origin_of(url_));
    return response();
  }

  // Where the reply points, or nullptr.
  const char* redirect() const {
    char* url = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &url);
    return url;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(handle_.get(), option, value);
    if (code != CURLE_OK) fail("libcurl refused option {}: {}", int{option}, curl_easy_strerror(code));
  }

  std::string header(const char* name) const {
    curl_header* found = nullptr;
    return curl_easy_header(handle_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value
                                                                                           : "";
  }

  Response response() const {
    Response response{.from_hub = to_hub_,
                      .content_range = header("Content-Range"),
                      .error_code = header("X-Error-Code"),
                      .error_message = header("X-Error-Message")};
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &response.status);
    if (const std::string link = next_link(header("Link")); !link.empty()) {
      response.next_page = follow_link(url_, link);
    }
    return response;
  }

  // Returns whether to go on.
  bool receive(std::string_view bytes) {
    last_heard_ = Clock::now();
    if (!started_) {
      started_ = true;
      const Response head = response();
      wanted_ = head.succeeded();
      if (wanted_ && request_.on_start) request_.on_start(head);
    }
    if (wanted_) {
      request_.on_bytes(bytes);
    } else {
      unused_bytes_ += bytes.size();
    }
    return unused_bytes_ <= kMaxUnusedBodyBytes;
  }

  // An exception must not cross libcurl's C frames.
  static size_t on_write(char* bytes, size_t, size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      if (transfer.receive({bytes, size})) return size;
    } catch (...) {
      transfer.exception_ = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  CURLM* pool_;
  const Request& request_;
  std::string url_;
  bool to_hub_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
  Clock::time_point last_heard_ = Clock::now();
  bool started_ = false;
  bool wanted_ = false;
  size_t unused_bytes_ = 0;
  std::exception_ptr exception_;
};

Http::Http(NetworkSettings settings)
    : settings_(std::move(settings)), connections_(std::make_unique<Connections>()) {}

Http::~Http() = default;

Response Http::get(const Request& request) {
  const std::string hub = origin_of(settings_.endpoint);
  std::string url = request.url;
  bool to_hub = true;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    // Another server cannot send us back with the token, to an address of its choice.
    to_hub = to_hub && origin_of(url) == hub;
    Transfer transfer(*this, request, url, to_hub);
    Response response = transfer.run();
    if (!transfer.redirect()) return response;
    url = transfer.redirect();
  }
  throw RemoteError(fmt::format("{} redirected more than {} times", hub, kMaxRedirects));
}

}  // namespace rushlight::hub
