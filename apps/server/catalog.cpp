#include "catalog.h"

#include <fmt/core.h>

#include <algorithm>

namespace rushlight::server {

struct Catalog::Entry {
  std::shared_ptr<const ServedModel> served;
  std::optional<Model> model;
  std::uint64_t share = 0;
  int users = 0;
  std::uint64_t last_use = 0;
  bool removed = false;
};

// A request that waits for its model. Whoever loads that counts it as a user, so one load serves them all.
struct Catalog::Turn {
  const std::shared_ptr<Entry>& entry;
  bool granted = false;
};

const ServedModel& Catalog::Lease::served() const { return *entry_->served; }
const Model& Catalog::Lease::model() const { return *entry_->model; }

Catalog::Catalog(const Settings& settings, const Log& log)
    : settings_(settings), log_(log), budget_(settings.load.memory) {
  for (const ModelSpec& spec : settings.models) enter(spec, settings.load.progress);
  Lock lock(mutex_);
  for (const auto& entry : listed_) {
    if (const std::uint64_t share = share_of(*entry->served); share <= room()) load(lock, entry, share);
  }
}

std::shared_ptr<Catalog::Entry> Catalog::enter(const ModelSpec& spec, const ProgressCallback& progress) {
  const auto require_new_name = [&] {
    if (named(spec.name)) throw HttpError(409, fmt::format("there already is a model \"{}\"", spec.name));
  };
  Lock lock(mutex_);
  require_new_name();
  LoadOptions common = settings_.load;
  common.memory = budget_;
  common.progress = progress;
  lock.unlock();
  auto entry = std::make_shared<Entry>();
  try {
    const bool alone = settings_.models.size() == 1 && settings_.models[0].reference == spec.reference;
    entry->served = std::make_shared<ServedModel>(spec, common, alone);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", spec.name, error.what()));
  }
  lock.lock();
  require_new_name();
  budget_ = budget_.value_or(entry->served->budget);
  return listed_.emplace_back(std::move(entry));
}

void Catalog::add(const ModelSpec& spec, const Poll& poll) {
  const auto entry = enter(spec, [&](const DownloadProgress&) { poll(); });
  try {
    lease(entry, poll);
  } catch (...) {
    remove(spec.name);
    throw;
  }
}

void Catalog::remove(const std::string& name) {
  const Lock lock(mutex_);
  const auto entry = existing(name);
  std::erase(listed_, entry);
  entry->removed = true;
  if (entry->users == 0) unload(*entry);
}

std::shared_ptr<Catalog::Entry> Catalog::named(const std::string& name) const {
  const auto found =
      std::ranges::find_if(listed_, [&](const auto& entry) { return entry->served->name == name; });
  return found == listed_.end() ? nullptr : *found;
}

std::shared_ptr<Catalog::Entry> Catalog::existing(const std::string& name) const {
  if (auto entry = named(name)) return entry;
  std::string names;
  for (const auto& entry : listed_) names.append(names.empty() ? "" : ", ").append(entry->served->name);
  throw HttpError(404,
                  fmt::format("there is no model {}; this server has {}", shown(json::value(name)),
                              names.empty() ? "none" : names),
                  "model_not_found", "model");
}

std::shared_ptr<Catalog::Entry> Catalog::choose(const std::optional<std::string>& name,
                                                std::optional<ModelKind> kind) const {
  const auto suits = [&](const std::shared_ptr<Entry>& entry) {
    return !kind || entry->served->kind == *kind;
  };
  if (!name || !named(*name)) {
    if (auto fallback = named(settings_.default_model); fallback && suits(fallback)) return fallback;
  }
  if (name) {
    auto entry = existing(*name);
    if (suits(entry)) return entry;
    refuse_field("model", fmt::format("\"{}\" is of kind {}, and this route needs kind {}", *name,
                                      to_string(entry->served->kind), to_string(*kind)));
  }
  const auto count = std::ranges::count_if(listed_, suits);
  if (count == 1) return *std::ranges::find_if(listed_, suits);
  refuse_field("model", fmt::format("is missing, and this server has {} that suit this route", count));
}

Catalog::Lease Catalog::acquire(const std::optional<std::string>& name, std::optional<ModelKind> kind,
                                const Poll& poll) {
  Lock lock(mutex_);
  const auto entry = choose(name, kind);
  lock.unlock();
  return lease(entry, poll);
}

// As many language models as fit together divide equally what they and the others leave over.
std::uint64_t Catalog::share_of(const ServedModel& served) const {
  if (!served.grows()) return served.needed_bytes;
  std::uint64_t used = 0;
  std::vector<std::uint64_t> needs;
  for (const auto& entry : listed_) {
    const ServedModel& other = *entry->served;
    if (other.grows()) {
      needs.push_back(other.needed_bytes);
    } else {
      used += other.needed_bytes;
    }
  }
  if (used + served.needed_bytes > *budget_) return *budget_;
  std::ranges::sort(needs, std::greater());
  int sharers = settings_.manage_models ? 1 : 0;  // One part is left for models to come.
  for (const std::uint64_t need : needs) {
    if (used + need > *budget_) continue;
    used += need;
    ++sharers;
  }
  return std::min(*budget_, served.needed_bytes + (*budget_ - used) / std::max(sharers, 1));
}

std::uint64_t Catalog::room() const {
  std::uint64_t room = *budget_;
  for (const auto& entry : loaded_) room -= entry->share;
  return room;
}

Catalog::Lease Catalog::lease(const std::shared_ptr<Entry>& entry, const Poll& poll) {
  Lock lock(mutex_);
  Turn turn{entry};
  const auto place = turns_.insert(turns_.end(), &turn);
  std::exception_ptr failure;
  try {
    take_turn(lock, turn, poll);
  } catch (...) {
    failure = std::current_exception();
  }
  if (!lock) lock.lock();
  if (place == turns_.begin()) leaving_ = nullptr;
  turns_.erase(place);
  if (!turn.granted && !failure) ++entry->users;
  changed_.notify_all();
  lock.unlock();

  Lease lease;
  if (turn.granted || !failure) lease.entry_ = {entry.get(), [this, entry](Entry*) { release(*entry); }};
  if (failure) std::rethrow_exception(failure);
  return lease;
}

// Returns when the model can be used.
void Catalog::take_turn(Lock& lock, const Turn& turn, const Poll& poll) {
  const std::shared_ptr<Entry>& entry = turn.entry;
  constexpr std::chrono::milliseconds kPollPeriod(100);
  auto next_poll = std::chrono::steady_clock::now() + kPollPeriod;
  while (!turn.granted && (!entry->model || entry.get() == leaving_)) {
    if (entry->removed) throw HttpError(404, "the model was unloaded", "model_not_found", "model");
    if (turns_.front() == &turn) {
      const std::uint64_t share = std::min(share_of(*entry->served), *budget_);
      if (share <= room()) return load(lock, entry, share);
      const auto victim = *std::ranges::min_element(loaded_, {}, [&](const auto& other) {
        return std::tuple(other->users > 0, other.get() != leaving_, other->last_use);
      });
      if (victim->users == 0) {
        unload(*victim);
        continue;
      }
      leaving_ = victim.get();
    }
    if (changed_.wait_until(lock, next_poll) == std::cv_status::no_timeout) continue;
    next_poll += kPollPeriod;
    lock.unlock();
    poll();
    lock.lock();
  }
}

void Catalog::load(Lock& lock, const std::shared_ptr<Entry>& entry, std::uint64_t share) {
  const ServedModel& served = *entry->served;
  lock.unlock();
  std::optional<Model> model;
  try {
    model = served.load(share, settings_.load.memory.has_value());
  } catch (const Error& error) {
    throw HttpError(500, fmt::format("cannot load {}: {}", served.name, error.what()), "model_not_loaded");
  }
  log_(fmt::format("loaded {} ({}, {} of weights)", served.name, to_string(served.kind),
                   format_bytes(served.weight_bytes)));
  lock.lock();
  entry->model = std::move(model);
  entry->share = share;
  loaded_.push_back(entry);
  for (Turn* turn : turns_) {
    if (turn->entry == entry && !std::exchange(turn->granted, true)) ++entry->users;
  }
}

void Catalog::unload(Entry& entry) {
  if (!entry.model) return;
  entry.model.reset();
  log_(fmt::format("unloaded {}", entry.served->name));
  if (leaving_ == &entry) leaving_ = nullptr;
  std::erase_if(loaded_, [&](const auto& other) { return other.get() == &entry; });
  changed_.notify_all();
}

void Catalog::release(Entry& entry) {
  const Lock lock(mutex_);
  entry.last_use = ++uses_;
  if (--entry.users > 0) return;
  if (entry.removed) unload(entry);
  changed_.notify_all();
}

Catalog::Status Catalog::status_of(const Entry& entry) const {
  Status status{entry.served, entry.model.has_value(), entry.served->context};
  if (!entry.model) return status;
  status.memory = entry.share;
  if (const auto* model = std::get_if<LanguageModel>(&*entry.model)) {
    status.context = model->context();
    status.activity = model->activity();
  }
  return status;
}

std::vector<Catalog::Status> Catalog::list() const {
  const Lock lock(mutex_);
  std::vector<Status> statuses;
  statuses.reserve(listed_.size());
  for (const auto& entry : listed_) statuses.push_back(status_of(*entry));
  return statuses;
}

Catalog::Status Catalog::describe(const std::string& name) const {
  const Lock lock(mutex_);
  return status_of(*existing(name));
}

}  // namespace rushlight::server
