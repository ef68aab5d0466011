#include "hub/partial_blob.h"

#include <openssl/evp.h>

#include <array>

#include "base/error.h"

namespace rushlight::hub {

namespace fs = std::filesystem;

fs::path PartialBlob::path_for(const fs::path& blob) { return blob.string() + ".incomplete"; }

PartialBlob::PartialBlob(fs::path blob, const FileEntry& entry, const Heartbeat& heartbeat)
    : blob_(std::move(blob)),
      entry_(entry),
      file_(path_for(blob_)),
      checksum_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (fs::file_size(path_for(blob_)) > entry_.size) file_.clear();
  start_checksum();
  std::string buffer(1 << 20, '\0');
  while (const size_t count = file_.read_at(size_, buffer.data(), buffer.size())) {
    add_to_checksum({buffer.data(), count});
    size_ += count;
    heartbeat();
  }
}

PartialBlob::~PartialBlob() {
  std::error_code ignored;
  if (size_ == 0) fs::remove(path_for(blob_), ignored);
}

void PartialBlob::append(std::string_view bytes) {
  file_.write_at(size_, bytes);
  add_to_checksum(bytes);
  size_ += bytes.size();
}

void PartialBlob::clear() {
  file_.clear();
  size_ = 0;
  start_checksum();
}

std::string PartialBlob::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_DigestFinal_ex(checksum_.get(), digest.data(), &length);
  std::string found;
  for (unsigned index = 0; index < length; ++index) found += fmt::format("{:02x}", digest[index]);
  if (found == entry_.checksum()) {
    file_.rename_to(blob_);
  } else {
    clear();
  }
  return found;
}

void PartialBlob::start_checksum() {
  const bool is_git_object = entry_.sha256.empty();
  if (!checksum_ || !EVP_DigestInit_ex(checksum_.get(), is_git_object ? EVP_sha1() : EVP_sha256(), nullptr)) {
    fail("OpenSSL cannot compute {}", is_git_object ? "SHA-1" : "SHA-256");
  }
  if (is_git_object) add_to_checksum(fmt::format("blob {}{}", entry_.size, '\0'));
}

void PartialBlob::add_to_checksum(std::string_view bytes) {
  EVP_DigestUpdate(checksum_.get(), bytes.data(), bytes.size());
}

}  // namespace rushlight::hub
