#include "metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace rushlight::server {
namespace {

using namespace prometheus;

Histogram::BucketBoundaries second_buckets() {
  return {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300};
}

template <class Builder>
auto& declare(Builder builder, Registry& registry, const std::string& name, const std::string& help) {
  return builder.Name("rushlight_" + name).Help(help).Register(registry);
}

}  // namespace

struct Metrics::Families {
  Registry registry;
  Family<Counter>& requests =
      declare(BuildCounter(), registry, "requests_total", "By route and status; 499 if the client left");
  Family<Histogram>& request_seconds =
      declare(BuildHistogram(), registry, "request_seconds", "From a request's head to its last byte");
  Family<Counter>& prompt_tokens =
      declare(BuildCounter(), registry, "prompt_tokens_total", "Tokens of input");
  Family<Counter>& cached_tokens = declare(BuildCounter(), registry, "cached_tokens_total",
                                           "Of those, the ones found in the prefix cache");
  Family<Counter>& completion_tokens =
      declare(BuildCounter(), registry, "completion_tokens_total", "Tokens generated");
  Family<Histogram>& first_token_seconds =
      declare(BuildHistogram(), registry, "time_to_first_token_seconds", "Queueing included");
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::count_request(std::string_view route, int status, double seconds) {
  const std::string name(route);
  families_->requests.Add({{"route", name}, {"status", std::to_string(status)}}).Increment();
  families_->request_seconds.Add({{"route", name}}, second_buckets()).Observe(seconds);
}

void Metrics::count_tokens(const std::string& model, const Usage& usage) {
  const Labels labels = {{"model", model}};
  families_->prompt_tokens.Add(labels).Increment(usage.prompt_tokens);
  if (usage.completion_tokens == 0) return;
  families_->cached_tokens.Add(labels).Increment(usage.cached_tokens);
  families_->completion_tokens.Add(labels).Increment(usage.completion_tokens);
  families_->first_token_seconds.Add(labels, second_buckets()).Observe(usage.prompt_seconds);
}

std::string Metrics::report(const Queue& queue, const std::vector<Catalog::Status>& models) const {
  Registry now;
  const auto gauge = [&](const char* name, const char* help, const Labels& labels, std::uint64_t value) {
    declare(BuildGauge(), now, name, help).Add(labels).Set(static_cast<double>(value));
  };
  gauge("queue_used", "Requests accepted and not finished", {}, queue.taken());
  gauge("queue_capacity", "Past this, the answer is 429", {}, queue.capacity());
  for (const Catalog::Status& status : models) {
    const Labels labels = {{"model", status.served->name}};
    gauge("model_memory_bytes", "Its share of the budget; 0 if it is not loaded", labels, status.memory);
    if (status.served->kind != ModelKind::kLanguageModel) continue;
    gauge("sequences_queued", "Replies that wait to start", labels, status.activity.queued);
    gauge("sequences_running", "Replies being computed", labels, status.activity.running);
    gauge("kv_used_bytes", "Held by replies and by cached prefixes", labels, status.activity.kv_bytes);
    gauge("kv_capacity_bytes", "The most that they may hold", labels, status.activity.kv_capacity);
  }
  const TextSerializer serializer;
  return serializer.Serialize(families_->registry.Collect()) + serializer.Serialize(now.Collect());
}

}  // namespace rushlight::server
