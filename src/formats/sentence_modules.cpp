#include "formats/sentence_modules.h"

#include "base/error.h"
#include "base/json.h"
#include "base/mapped_file.h"

namespace rushlight {

std::vector<SentenceModule> read_sentence_modules(const std::filesystem::path& folder) {
  constexpr size_t kMaxModules = 64;
  const std::filesystem::path file = folder / "modules.json";
  if (!exists(file)) return {};
  const json::value document = parse_json(read_text_file(file), file.string());
  return about(file.string(), [&] {
    std::vector<SentenceModule> modules;
    for (const json::value& entry : as_array(document, "it")) {
      if (modules.size() == kMaxModules) fail("it lists more than {} modules", kMaxModules);
      const json::object& fields = as_object(entry, "a module");
      auto type = get<std::string>(fields, "type");
      if (type.starts_with("sentence_transformers.")) type.erase(0, type.rfind('.') + 1);
      auto path = std::filesystem::path(get_or<std::string>(fields, "path", "")).lexically_normal();
      if (path == ".") path.clear();
      if (path.is_absolute() || (!path.empty() && *path.begin() == "..")) {
        fail("it names \"{}\", which is outside the model's folder", path.string());
      }
      modules.push_back({std::move(type), std::move(path)});
    }
    return modules;
  });
}

}  // namespace rushlight
