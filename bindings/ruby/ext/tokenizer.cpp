#include "rushlight/tokenizer.h"

#include "bindings.h"

namespace rushlight::ruby {
namespace {

using Entries = std::vector<std::pair<std::string_view, Token>>;

Entries vocabulary(const Tokenizer& tokenizer, bool with_added) {
  Entries entries;
  for (Token id = 0; std::cmp_less(id, tokenizer.size()); ++id) {
    const std::string_view spelling = tokenizer.spelling(id);
    if (!spelling.empty() && (with_added || !tokenizer.is_added(id))) entries.emplace_back(spelling, id);
  }
  return entries;
}

}  // namespace

void bind_tokenizer(VALUE core) {
  Class<Tokenizer>(core, "Tokenizer")
      .slow("load",
            [](const std::string& reference, const std::string& revision) {
              return Tokenizer::load(reference, {revision, check_download});
            })
      .slow("encode_batch",
            [](const Tokenizer& self, const std::vector<std::string>& texts, bool add_special_tokens) {
              std::vector<std::vector<Token>> batch;
              for (const std::string& text : texts) {
                check_interrupts();
                batch.push_back(self.encode(text, add_special_tokens));
              }
              return batch;
            })
      .slow("decode", [](const Tokenizer& self, const std::vector<Token>& ids,
                         bool skip_special_tokens) { return self.decode(ids, skip_special_tokens); })
      .quick("vocabulary",
             [](const Tokenizer& self, bool with_added) { return vocabulary(self, with_added); })
      .quick("vocabulary_size",
             [](const Tokenizer& self, bool with_added) { return vocabulary(self, with_added).size(); })
      .quick("size", [](const Tokenizer& self) { return self.size(); })
      .quick("spelling", [](const Tokenizer& self, Token id) { return self.spelling(id); })
      .quick("find", [](const Tokenizer& self, const std::string& spelling) { return self.find(spelling); })
      .quick("named_tokens", [](const Tokenizer& self) { return self.named_tokens(); })
      .quick("leading_special_tokens", [](const Tokenizer& self) { return self.leading_special_tokens(); })
      .quick("stored_settings", [](const Tokenizer& self) { return self.stored_settings(); });
}

}  // namespace rushlight::ruby
