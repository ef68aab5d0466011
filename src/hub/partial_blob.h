#pragma once

#include <openssl/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "hub/files.h"
#include "hub/http.h"
#include "hub/snapshot.h"

namespace rushlight::hub {

// A blob on its way into the cache, and the checksum of what has arrived. Its lock must be held.
class PartialBlob {
 public:
  static std::filesystem::path path_for(const std::filesystem::path& blob);

  // Takes up whatever an earlier download left.
  PartialBlob(std::filesystem::path blob, const FileEntry& entry, const Heartbeat& heartbeat);
  // Keeps any bytes for the next download.
  ~PartialBlob();

  std::uint64_t size() const { return size_; }
  void append(std::string_view bytes);
  void clear();

  // Gives the blob its name if its checksum is right, and empties it otherwise. Returns the checksum found.
  std::string finish();

 private:
  void start_checksum();
  void add_to_checksum(std::string_view bytes);

  std::filesystem::path blob_;
  const FileEntry& entry_;
  WritableFile file_;
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> checksum_;
  std::uint64_t size_ = 0;
};

}  // namespace rushlight::hub
