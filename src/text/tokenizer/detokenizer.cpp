#include "text/tokenizer/detokenizer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "text/tokenizer/byte_spelling.h"
#include "text/tokenizer/pattern.h"

namespace rushlight::tokenization {
namespace {

void replace_all(std::string& token, std::string_view from, std::string_view to) {
  if (token.find(from) != std::string::npos)
    token = Pattern::literal(std::string(from)).replace({token}, to).bytes;
}

// Takes back the spaces that BERT's pre-tokenizer implies around English punctuation.
void close_up(std::string& token) {
  constexpr std::pair<std::string_view, std::string_view> kRules[] = {
      {" .", "."},   {" ?", "?"},           {" !", "!"},   {" ,", ","},     {" ' ", "'"},   {" n't", "n't"},
      {" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  for (const auto& [from, to] : kRules) replace_all(token, from, to);
}

void strip(std::string& token, std::string_view character, int from_start, int from_end) {
  std::string_view rest = token;
  for (; from_start > 0 && rest.starts_with(character); --from_start) rest.remove_prefix(character.size());
  for (; from_end > 0 && rest.ends_with(character); --from_end) rest.remove_suffix(character.size());
  token = std::string(rest);
}

std::string join(const std::vector<std::string>& tokens) {
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

// As in `tokenizers`, a run that is not UTF-8 as a whole gives one U+FFFD for each of its bytes.
std::vector<std::string> read_byte_tokens(std::vector<std::string> tokens) {
  std::vector<std::string> result;
  for (size_t at = 0; at < tokens.size();) {
    std::string run;
    for (; at < tokens.size() && byte_of_token(tokens[at]); ++at) run += *byte_of_token(tokens[at]);
    if (run.empty()) {
      result.push_back(std::move(tokens[at++]));
    } else if (valid_utf8_prefix(run) == run.size()) {
      result.push_back(std::move(run));
    } else {
      result.insert(result.end(), run.size(), "\uFFFD");
    }
  }
  return result;
}

}  // namespace

Detokenizer::Detokenizer(const json::object& description) {
  for (const Step& step : steps_of(description, "decoder", "decoders")) add(step);
  if (find(description, "decoder")) return;
  drops_leading_space_ = true;
  stages_.push_back({Stage::Kind::kEdit, [](std::string& token, Place place) {
                       if (!place.first) token.insert(token.begin(), ' ');
                     }});
}

void Detokenizer::add(const Step& step) {
  const auto& [type, settings] = step;
  const auto edit = [&](auto change) { stages_.push_back({Stage::Kind::kEdit, std::move(change)}); };
  if (type == "ByteLevel") {
    stages_.push_back({Stage::Kind::kUnspellBytes});
  } else if (type == "ByteFallback") {
    stages_.push_back({Stage::Kind::kReadByteTokens});
  } else if (type == "Fuse") {
    stages_.push_back({Stage::Kind::kFuse});
  } else if (type == "Replace") {
    edit([pattern = Pattern::from_settings(settings), content = short_text(settings, "content")](
             std::string& token, Place) { token = pattern.replace({token}, content).bytes; });
  } else if (type == "Strip") {
    const std::string content = short_text(settings, "content");
    if (content.empty()) fail("the decoder Strip needs a character to strip");
    const int start = get<int>(settings, "start");
    drops_leading_space_ |= is_fused() && content == " " && start > 0;
    edit([=, stop = get<int>(settings, "stop")](std::string& token, Place) {
      strip(token, content, start, stop);
    });
  } else if (type == "Metaspace") {
    const Metaspace metaspace(settings);
    const bool drops = metaspace.prepend != Metaspace::Prepend::kNever;
    drops_leading_space_ |= drops;
    edit([=](std::string& token, Place place) {
      replace_all(token, metaspace.mark, place.first && drops ? "" : " ");
    });
  } else if (type == "WordPiece") {
    drops_leading_space_ = true;
    edit([prefix = short_text(settings, "prefix"), cleanup = get_or(settings, "cleanup", true)](
             std::string& token, Place place) {
      if (!place.first) token = token.starts_with(prefix) ? token.substr(prefix.size()) : ' ' + token;
      if (cleanup) close_up(token);
    });
  } else if (type == "BPEDecoder") {
    edit([suffix = short_text(settings, "suffix")](std::string& token, Place place) {
      replace_all(token, suffix, place.last ? "" : " ");
    });
  } else {
    fail("the decoder {} is not supported", type);
  }
}

bool Detokenizer::is_fused() const {
  return std::ranges::any_of(stages_, [](const Stage& stage) {
    return stage.kind == Stage::Kind::kFuse || stage.kind == Stage::Kind::kUnspellBytes;
  });
}

std::string Detokenizer::decode(std::vector<std::string> tokens) const {
  const auto total_bytes = [&] {
    size_t bytes = 0;
    for (const std::string& token : tokens) bytes += token.size();
    return bytes;
  };
  const size_t bytes_before = total_bytes();
  for (const Stage& stage : stages_) {
    switch (stage.kind) {
      case Stage::Kind::kEdit:
        for (size_t at = 0; at < tokens.size(); ++at)
          stage.edit(tokens[at], {at == 0, at + 1 == tokens.size()});
        limit_growth(bytes_before, total_bytes());
        break;
      case Stage::Kind::kUnspellBytes:
        std::ranges::for_each(tokens, unspell_bytes);
        [[fallthrough]];
      case Stage::Kind::kFuse:
        tokens = {repair_utf8(join(tokens))};
        break;
      case Stage::Kind::kReadByteTokens:
        tokens = read_byte_tokens(std::move(tokens));
        break;
    }
  }
  return join(tokens);
}

std::string Detokenizer::piece(std::string_view spelling) const {
  std::string token(spelling);
  for (const Stage& stage : stages_) {
    switch (stage.kind) {
      case Stage::Kind::kEdit:
        stage.edit(token, {});
        limit_growth(spelling.size(), token.size());
        break;
      case Stage::Kind::kUnspellBytes:
        unspell_bytes(token);
        [[fallthrough]];
      case Stage::Kind::kFuse:
        return token;  // What follows works on the whole text.
      case Stage::Kind::kReadByteTokens:
        if (const std::optional<char> byte = byte_of_token(token)) return {*byte};
        break;
    }
  }
  return token;
}

}  // namespace rushlight::tokenization
