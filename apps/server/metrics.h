#pragma once

#include <memory>

#include "catalog.h"
#include "queue.h"

namespace rushlight::server {

// Figures for Prometheus. No label comes from a client, so their number is bounded.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count_request(std::string_view route, int status, double seconds);
  void count_tokens(const std::string& model, const Usage& usage);
  // Those, and the state of the moment, in the text format.
  std::string report(const Queue& queue, const std::vector<Catalog::Status>& models) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace rushlight::server
