#include "hub/remote.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/json.h"
#include "base/utf8.h"
#include "hub/names.h"
#include "hub/url.h"

namespace rushlight::hub {
namespace {

// The hub sends 1,000 files a page, in about 300 kB, and allows a repository 100,000.
constexpr size_t kMaxPageBytes = 32 << 20;
constexpr size_t kMaxListingBytes = 128 << 20;
constexpr int kMaxPages = 1000;

constexpr std::string_view kHowToLogIn = "set HF_TOKEN to an access token or run `hf auth login`";

// Runs `parse`. What it finds wrong is the hub's fault.
template <class Parse>
auto parsing_reply(const std::string& repository, Parse parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw RemoteError(fmt::format("the hub's description of {} is unusable: {}", repository, error.what()));
  }
}

// False if the checksums are starred out, which is how the hub lists a gated repository for outsiders.
bool add_page(Listing& files, const json::value& page) {
  for (const json::value& value : as_array(page, "the reply")) {
    const json::object& file = as_object(value, "a file");
    if (get<std::string>(file, "type") != "file") continue;
    FileEntry entry{.size = static_cast<std::uint64_t>(get<std::int64_t>(file, "size")),
                    .git_sha1 = get<std::string>(file, "oid"),
                    .xet_hash = get_or<std::string>(file, "xetHash", "")};
    if (const json::value* large = find(file, "lfs")) {
      entry.sha256 = get<std::string>(as_object(*large, "lfs"), "oid");
    }
    if (entry.checksum().starts_with('*')) return false;
    add_file(files, get<std::string>(file, "path"), std::move(entry));
  }
  return true;
}

// The status, and the server's own words made fit to show.
std::string describe(const Response& response, const std::string& token) {
  constexpr size_t kMaxShown = 300;
  const std::string& words = response.error_message;
  if (words.empty() || (!token.empty() && words.find(token) != words.npos)) {
    return fmt::format("HTTP {}", response.status);
  }
  std::string shown = repair_utf8(words.substr(0, kMaxShown));
  std::erase_if(shown, [](unsigned char c) { return c < ' '; });
  return fmt::format("HTTP {}: {}", response.status, shown);
}

}  // namespace

RemoteRepository::RemoteRepository(std::string repository, NetworkSettings settings)
    : repository_(std::move(repository)), http_(std::move(settings)) {}

std::string RemoteRepository::commit_of(const std::string& revision, const Heartbeat& heartbeat) {
  const Page page = get_page(fmt::format("{}/api/models/{}/revision/{}", http_.settings().endpoint,
                                         repository_, url_escaped(revision)),
                             revision, heartbeat);
  return parsing_reply(repository_, [&] {
    auto commit = get<std::string>(parse_json_object(page.body, "the reply"), "sha");
    if (!is_hash(commit, kSha1Digits)) fail("its commit is not a SHA-1 hash");
    return commit;
  });
}

Listing RemoteRepository::listing(const std::string& commit, const Heartbeat& heartbeat) {
  Listing files;
  std::string url =
      fmt::format("{}/api/models/{}/tree/{}?recursive=true", http_.settings().endpoint, repository_, commit);
  size_t bytes = 0;
  for (int pages = 0; pages < kMaxPages && bytes <= kMaxListingBytes; ++pages) {
    const Page page = get_page(url, commit, heartbeat);
    if (!parsing_reply(repository_, [&] { return add_page(files, parse_json(page.body, "the reply")); })) {
      refuse({.status = 403, .error_code = "GatedRepo"}, "checksums");
    }
    if (page.next.empty()) return files;
    url = page.next;
    bytes += page.body.size();
  }
  throw RemoteError(fmt::format("the list of files in {} is over the limit of {} pages or {} MiB",
                                repository_, kMaxPages, kMaxListingBytes >> 20));
}

bool RemoteRepository::get_file(const std::string& commit, const std::string& name, Request request) {
  request.url = fmt::format("{}/{}/resolve/{}/{}", http_.settings().endpoint, repository_, commit,
                            url_escaped(name, "/"));
  request.timeout = http_.settings().download_timeout;
  const Response response = http_.get(request);
  if (response.status == 416 && request.first_byte > 0) return false;
  if (!response.succeeded()) refuse(response, "file " + name);
  return true;
}

RemoteRepository::Page RemoteRepository::get_page(const std::string& url, const std::string& revision,
                                                  const Heartbeat& heartbeat) {
  Page page;
  const auto append = [&](std::string_view bytes) {
    page.body += bytes;
    if (page.body.size() > kMaxPageBytes) {
      throw RemoteError(fmt::format("the hub's reply is over the limit of {} MiB", kMaxPageBytes >> 20));
    }
  };
  const Response response = http_.get(
      {.url = url, .timeout = http_.settings().listing_timeout, .on_bytes = append, .heartbeat = heartbeat});
  if (!response.succeeded()) refuse(response, "revision " + revision);
  page.next = response.next_page;
  return page;
}

void RemoteRepository::refuse(const Response& response, const std::string& wanted) const {
  const std::string& token = http_.settings().token;
  const std::string answer = describe(response, token);
  const long status = response.status;
  if (status == 408 || status == 429 || status >= 500) {
    throw TransientError(fmt::format("the hub is busy or down ({}); try again later", answer));
  }
  const std::string plain = fmt::format("cannot get {} of {} ({})", wanted, repository_, answer);
  if (!response.from_hub) throw RemoteError(plain + " from the server that the hub redirected to");

  if (response.error_code == "GatedRepo") {
    throw RemoteError(fmt::format(
        "{0} is gated: accept its terms at https://huggingface.co/{0}, then {1}", repository_,
        token.empty() ? kHowToLogIn
                      : "check that access was granted to the account that your token belongs to"));
  }
  if (response.error_code == "RevisionNotFound" || response.error_code == "EntryNotFound") {
    throw RemoteError(fmt::format("{} has no {}", repository_, wanted));
  }
  if (status == 401 && !token.empty() && response.error_code != "RepoNotFound") {
    throw RemoteError(fmt::format("the hub refused your access token ({}); {}", answer, kHowToLogIn));
  }
  if (status == 401 || status == 403 || status == 404) {
    throw RemoteError(fmt::format("{}: check the spelling; if the repository is private, {}", plain,
                                  token.empty() ? kHowToLogIn : "check that your token may read it"));
  }
  throw RemoteError(plain);
}

void retry(int tries, const Heartbeat& heartbeat, const std::function<void()>& attempt,
           const std::function<std::uint64_t()>& progress) {
  std::uint64_t furthest = progress ? progress() : 0;
  for (int failures = 0;;) {
    try {
      return attempt();
    } catch (const TransientError&) {
      if (progress && progress() > furthest) {
        furthest = progress();
        failures = 0;
      }
      if (++failures == tries) throw;
    }
    for (int beat = 0; beat < 1 << (failures - 1); ++beat) {
      heartbeat();
      std::this_thread::sleep_for(kHeartbeatPeriod);
    }
  }
}

}  // namespace rushlight::hub
