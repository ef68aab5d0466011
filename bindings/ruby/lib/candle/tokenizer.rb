# frozen_string_literal: true

require_relative "hub"
require_relative "tokenizer/lengths"
require_relative "values"

module Candle
  # Turns text into a model's token ids, and back. It is immutable.
  class Tokenizer
    # For a lone tokenizer.json, which declares no roles.
    USUAL_SPELLINGS = { "cls_token" => "[CLS]", "sep_token" => "[SEP]", "pad_token" => "[PAD]",
                        "unk_token" => "[UNK]", "mask_token" => "[MASK]", "bos_token" => "<s>",
                        "eos_token" => "</s>" }.freeze
    private_constant :USUAL_SPELLINGS, :Padding, :Truncation

    class << self
      # `model_id` is a hub id, a folder, a GGUF file, or a tokenizer's file.
      def from_pretrained(model_id, revision: nil)
        reference = Hub.reference(model_id)
        Values.failing("Failed to #{Hub.id?(reference) ? 'download' : 'load'} tokenizer #{reference}") do
          core = Core::Tokenizer.load(reference, revision.to_s)
          stored = JSON.parse(core.stored_settings)
          new(core, Padding.from_file(stored["padding"]), Truncation.from_file(stored["truncation"]))
        end
      end

      def from_file(path) = from_pretrained(File.absolute_path(path))
    end

    def initialize(core, padding = nil, truncation = nil)
      @core = core
      @padding = padding
      @truncation = truncation
      freeze
    end

    def encode(text, add_special_tokens: true) = encode_all([Values.text(text, "text")], add_special_tokens).first
    def encode_to_tokens(text, add_special_tokens: true) = pieces(encode(text, add_special_tokens:))

    def encode_with_tokens(text, add_special_tokens: true)
      ids = encode(text, add_special_tokens:)
      { ids:, tokens: pieces(ids) }
    end

    def encode_batch(texts, add_special_tokens: true) = encode_all(Values.texts(texts, "texts"), add_special_tokens)

    def encode_batch_to_tokens(texts, add_special_tokens: true)
      encode_batch(texts, add_special_tokens:).map { |ids| pieces(ids) }
    end

    def decode(ids, skip_special_tokens: true) = @core.decode(Values.list(ids, "ids"), skip_special_tokens)

    def id_to_token(id)
      spelling = _spelling(id)
      spelling.empty? ? raise(Error, "token id #{id} is not in the vocabulary") : spelling
    end

    def token_to_id(token) = @core.find(Values.text(token, "token"))
    def get_vocab(with_added_tokens: true) = @core.vocabulary(with_added_tokens).to_h
    def vocab_size(with_added_tokens: true) = @core.vocabulary_size(with_added_tokens)

    def get_special_tokens
      declared = @core.named_tokens.to_h.slice(*USUAL_SPELLINGS.keys)
      declared.empty? ? USUAL_SPELLINGS.transform_values { |spelling| token_to_id(spelling) }.compact : declared
    end

    def with_padding(length: nil, max_length: nil, direction: nil, pad_id: nil, pad_token: nil)
      pad_id ||= pad_token ? token_to_id(pad_token) : get_special_tokens.fetch("pad_token", 0)
      raise Error, "the pad token #{pad_token.inspect} is not in the vocabulary" unless pad_id

      id_to_token(pad_id)
      Tokenizer.new(@core, Padding.new(max_length ? nil : length, direction || "right", pad_id), @truncation)
    end

    def with_truncation(max_length) = Tokenizer.new(@core, @padding, Truncation.new(max_length, "right"))

    def options
      { "vocab_size" => vocab_size, "vocab_size_base" => vocab_size(with_added_tokens: false),
        "special_tokens" => get_special_tokens, "padding" => @padding && { "enabled" => true },
        "truncation" => @truncation && { "enabled" => true, "max_length" => @truncation.length } }.compact
    end

    def inspect
      parts = { vocab_size:, special_tokens: get_special_tokens.size.nonzero?, padding: @padding && "enabled",
                truncation: @truncation&.length }
      Values.describe(self, parts)
    end
    alias to_s inspect

    # Empty for an id that has none, such as a row that pads a model's vocabulary.
    def _spelling(id) = Integer(id).between?(0, @core.size - 1) ? @core.spelling(id) : ""

    private

    def pieces(ids) = ids.map { |id| _spelling(id) }

    def encode_all(texts, add_special_tokens)
      batch = @core.encode_batch(texts, add_special_tokens)
      batch = @truncation.apply(batch, *(add_special_tokens ? special_counts : [0, 0])) if @truncation
      @padding ? @padding.apply(batch) : batch
    end

    # How many special tokens go before a text, and how many after it.
    def special_counts
      before = @core.leading_special_tokens
      [before, @core.encode_batch([""], true).first.size - before]
    end
  end
end
