#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "served_model.h"

namespace rushlight::server {

// The models that are served, and which of them are in memory.
//
// Each has a share of one budget. A request for one that is not loaded waits its turn, unloads the least
// recently used until there is room, and loads it. A busy model that must go takes no new requests meanwhile.
class Catalog {
  struct Entry;

 public:
  // Keeps a model in memory while a request uses it.
  class Lease {
   public:
    const ServedModel& served() const;
    const Model& model() const;

   private:
    friend class Catalog;
    std::shared_ptr<Entry> entry_;  // Its deleter ends the lease.
  };

  struct Status {
    std::shared_ptr<const ServedModel> served;
    bool loaded = false;
    int context = 0;
    std::uint64_t memory = 0;
    Activity activity;
  };

  // Checks every model, and loads as many as fit.
  Catalog(const Settings& settings, const Log& log);

  // The model of that name, or with none, the only one of that kind. With no kind, any will do.
  Lease acquire(const std::optional<std::string>& name, std::optional<ModelKind> kind, const Poll& poll);

  // Loads it too.
  void add(const ModelSpec& spec, const Poll& poll);
  // Its running requests finish.
  void remove(const std::string& name);

  std::vector<Status> list() const;
  Status describe(const std::string& name) const;

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Turn;

  std::shared_ptr<Entry> enter(const ModelSpec& spec, const ProgressCallback& progress);
  std::shared_ptr<Entry> named(const std::string& name) const;
  std::shared_ptr<Entry> existing(const std::string& name) const;
  std::shared_ptr<Entry> choose(const std::optional<std::string>& name, std::optional<ModelKind> kind) const;
  Status status_of(const Entry& entry) const;

  std::uint64_t share_of(const ServedModel& served) const;
  std::uint64_t room() const;
  Lease lease(const std::shared_ptr<Entry>& entry, const Poll& poll);
  void take_turn(Lock& lock, const Turn& turn, const Poll& poll);
  void load(Lock& lock, const std::shared_ptr<Entry>& entry, std::uint64_t share);
  void unload(Entry& entry);
  void release(Entry& entry);

  const Settings& settings_;
  const Log& log_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::uint64_t> budget_;
  std::vector<std::shared_ptr<Entry>> listed_;
  std::vector<std::shared_ptr<Entry>> loaded_;
  std::list<Turn*> turns_;  // Only the first may load.
  const Entry* leaving_ = nullptr;
  std::uint64_t uses_ = 0;
};

}  // namespace rushlight::server
