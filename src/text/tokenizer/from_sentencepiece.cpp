#include <cstring>

#include "base/error.h"
#include "text/tokenizer/blueprint.h"

namespace rushlight::tokenization {
namespace {

// A field of a protocol buffer. Its value is an integer, or bytes.
struct Field {
  std::uint64_t number = 0;
  std::uint64_t integer = 0;
  std::string_view bytes;
};

std::string_view take(std::string_view& message, std::uint64_t size) {
  if (size > message.size()) fail("not a SentencePiece model, or one that is cut off");
  const std::string_view taken = message.substr(0, size);
  message.remove_prefix(size);
  return taken;
}

std::uint64_t take_varint(std::string_view& message) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(message, 1)[0]);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  fail("not a SentencePiece model: it holds an integer of more than 64 bits");
}

template <class Visit>
void for_each_field(std::string_view message, Visit&& visit) {
  enum WireType { kVarint = 0, kEightBytes = 1, kSized = 2, kFourBytes = 5 };
  while (!message.empty()) {
    const std::uint64_t tag = take_varint(message);
    Field field{.number = tag >> 3};
    if (const int type = tag & 7; type == kVarint) {
      field.integer = take_varint(message);
    } else if (type == kSized) {
      field.bytes = take(message, take_varint(message));
    } else if (type == kEightBytes || type == kFourBytes) {
      field.bytes = take(message, type == kEightBytes ? 8 : 4);
    } else {
      fail("not a SentencePiece model: it holds a field of wire type {}", type);
    }
    visit(field);
  }
}

struct Piece {
  enum Number { kText = 1, kScore = 2, kType = 3 };

  explicit Piece(std::string_view message) {
    for_each_field(message, [&](const Field& field) {
      if (field.number == kText) text = field.bytes;
      if (field.number == kScore && field.bytes.size() == sizeof score)
        std::memcpy(&score, field.bytes.data(), sizeof score);
      if (field.number == kType) type = field.integer;
    });
  }

  std::string_view text;
  float score = 0;
  std::uint64_t type = 1;
};

void read_trainer_field(const Field& field, json::object& metadata) {
  enum Number { kModelType = 3, kSpaceIsSuffix = 24, kUnknownId = 40, kBosId, kEosId, kPadId };
  enum ModelType { kUnigram = 1, kBpe };
  constexpr std::string_view kRoles[] = {"unknown", "bos", "eos", "padding"};
  if (field.number == kModelType && field.integer != kUnigram) {
    if (field.integer != kBpe)
      fail("SentencePiece model type {} is not supported; unigram and BPE are", field.integer);
    metadata["tokenizer.ggml.model"] = "llama";
  } else if (field.number == kSpaceIsSuffix && field.integer != 0) {
    fail("SentencePiece's treat_whitespace_as_suffix is not supported");
  } else if (const auto id = static_cast<Token>(field.integer);
             field.number >= kUnknownId && field.number <= kPadId && id >= 0) {
    metadata[fmt::format("tokenizer.ggml.{}_token_id", kRoles[field.number - kUnknownId])] = id;
  }
}

void read_normalizer_field(const Field& field, json::object& metadata) {
  enum Number { kCharacterMap = 2, kAddDummyPrefix, kRemoveExtraWhitespaces, kEscapeWhitespaces };
  if (field.number == kCharacterMap && !field.bytes.empty()) {
    json::array& bytes = metadata["tokenizer.ggml.precompiled_charsmap"].emplace_array();
    for (const unsigned char byte : field.bytes) bytes.emplace_back(byte);
  } else if (field.number == kAddDummyPrefix) {
    metadata["tokenizer.ggml.add_space_prefix"] = field.integer != 0;
  } else if (field.number == kRemoveExtraWhitespaces) {
    metadata["tokenizer.ggml.remove_extra_whitespaces"] = field.integer != 0;
  } else if (field.number == kEscapeWhitespaces && field.integer == 0) {
    fail("a SentencePiece model without escape_whitespaces is not supported");
  }
}

}  // namespace

json::object read_sentencepiece_model(std::string_view bytes) {
  enum Number { kPiece = 1, kTrainer, kNormalizer };
  json::object metadata{{"tokenizer.ggml.model", "t5"}, {"tokenizer.ggml.remove_extra_whitespaces", true}};
  json::array tokens;
  json::array scores;
  json::array types;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == kPiece) {
      if (tokens.size() == Vocabulary::kMaxSize) fail("there are more than {} tokens", Vocabulary::kMaxSize);
      const Piece piece(field.bytes);
      tokens.emplace_back(piece.text);
      scores.emplace_back(piece.score);
      types.emplace_back(piece.type);
    } else if (field.number == kTrainer) {
      for_each_field(field.bytes, [&](const Field& inner) { read_trainer_field(inner, metadata); });
    } else if (field.number == kNormalizer) {
      for_each_field(field.bytes, [&](const Field& inner) { read_normalizer_field(inner, metadata); });
    }
  });
  if (tokens.empty()) fail("not a SentencePiece model: it has no tokens");
  metadata["tokenizer.ggml.tokens"] = std::move(tokens);
  metadata["tokenizer.ggml.scores"] = std::move(scores);
  metadata["tokenizer.ggml.token_type"] = std::move(types);
  return metadata;
}

}  // namespace rushlight::tokenization
