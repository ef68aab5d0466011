#pragma once

#include "access.h"
#include "catalog.h"
#include "metrics.h"
#include "queue.h"

namespace rushlight::server {

// What all requests share.
struct Service {
  const Settings& settings;
  Access access;
  Catalog catalog;
  Queue queue;
  Metrics metrics;
};

// One request, from when it has been routed.
struct Call {
  // The model that the body names, loaded and kept so until the call ends.
  const Model& acquire(std::optional<ModelKind> kind);
  template <class Class>
  const Class& acquire() {
    return std::get<Class>(acquire(kind_of_class<Class>()));
  }
  const ServedModel& served() const { return lease.value().served(); }
  Poll poll() const {
    return [this] { exchange.check(); };
  }

  // For the metrics and the log.
  void count(const Usage& usage);
  void respond(const json::object& answer, int status = 200);

  Service& service;
  Exchange& exchange;
  size_t key = 0;     // Which API key it came with.
  std::string id;     // From its path.
  json::object body;  // Checked against its schema.
  Queue::Places places{service.queue};
  std::optional<Catalog::Lease> lease;
  std::int64_t tokens_in = 0;
  std::int64_t tokens_out = 0;
};

// A field that holds a text or token ids, or a list of either. All are of one sort, and there is at least
// one.
std::vector<Prompt> texts_or_tokens(const json::object& body, std::string_view key);

// The operations of openapi.json.
void chat(Call& call);
void complete(Call& call);
void create_response(Call& call);
void create_message(Call& call);
void count_tokens(Call& call);
void embed(Call& call);
void rerank(Call& call);
void classify(Call& call);
void find_entities(Call& call);
void tokenize(Call& call);
void detokenize(Call& call);
void list_models(Call& call);
void describe_model(Call& call);
void load_model(Call& call);
void unload_model(Call& call);

}  // namespace rushlight::server
