# frozen_string_literal: true

require_relative "values"

module Candle
  # Makes the Hashes that stand for entities.
  module Entities
    MODEL_FIELDS = %i[text label start end confidence token_start token_end].freeze

    module_function

    # Yields `text` as UTF-8, and returns the block's entities so that `text[start...end]` is each one's text.
    def search(text)
      utf8 = Values.text(text, "text")
      entities = yield utf8
      return entities if text.encoding == Encoding::UTF_8 || text.ascii_only? || text.encoding.dummy?

      offsets = own_offsets(text, utf8)
      entities.map do |entity|
        from, to = offsets.values_at(entity[:start], entity[:end])
        entity.merge(text: text[from...to], start: from, end: to)
      end
    end

    # Where each character of `utf8` begins in `text`. In a binary String, a character is a byte.
    def own_offsets(text, utf8)
      return (0..utf8.size).to_a unless Values::UNLABELLED.include?(text.encoding)

      utf8.each_char.with_object([0]) { |character, offsets| offsets << (offsets.last + character.bytesize) }
    end

    def from_model(row) = MODEL_FIELDS.zip(row).to_h.merge(source: "model")

    def from_rule(text, label, span, source)
      { text:, label:, start: span.begin, end: span.end, confidence: 1.0, source: }
    end

    # In text order, without those that overlap a better one.
    def merge(entities)
      starts, ends, scores = %i[start end confidence].map { |key| entities.map { |entity| entity[key] } }
      Core::Recognizer.merge(starts, ends, scores.map(&:to_f)).map { |index| entities[index] }
    end
  end
  private_constant :Entities
end
