#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "commands.h"
#include "console.h"
#include "rushlight/hub.h"

// The commands that manage the cache: pull, list and remove.
namespace rushlight::cli {
namespace {

void print_entry(const Arguments& arguments, const boost::json::object& object, const std::string& line) {
  print_result((arguments.json ? boost::json::serialize(object) : line) + "\n");
}

}  // namespace

void run_pull(const Arguments& arguments) {
  const std::string path = pull(arguments.model, {arguments.load.revision, arguments.load.progress});
  print_entry(arguments, {{"path", path}}, path);
}

void run_list(const Arguments& arguments) {
  for (const CachedModel& model : list_cached()) {
    print_entry(arguments,
                {{"reference", model.reference}, {"bytes", model.bytes}, {"path", model.path.string()}},
                fmt::format("{:>9}  {}", format_bytes(model.bytes), model.reference));
  }
}

void run_remove(const Arguments& arguments) {
  const std::uint64_t bytes = remove_cached(arguments.model);
  print_entry(arguments, {{"bytes", bytes}},
              fmt::format("Removed {}, which freed {}.", arguments.model, format_bytes(bytes)));
}

}  // namespace rushlight::cli
