# frozen_string_literal: true

module Candle
  class Tokenizer
    # A length, and the side of a text on which it is reached.
    class Adjustment
      attr_reader :length

      def initialize(length, direction)
        raise ArgumentError, "a length must be an Integer from 0, not #{length.inspect}" unless length?(length)
        unless direction.to_s.match?(/\A(left|right)\z/i)
          raise ArgumentError, "direction must be left or right, not #{direction.inspect}"
        end

        @length = length
        @left = direction.to_s.casecmp?("left")
      end

      private

      def length?(length) = length.is_a?(Integer) && length >= 0
    end
    private_constant :Adjustment

    # Fills encodings to a length or, with none, to the longest of their batch.
    class Padding < Adjustment
      def self.from_file(stored)
        return unless stored

        fixed = stored["strategy"]["Fixed"] if stored["strategy"].is_a?(Hash)
        new(fixed, stored.fetch("direction", "right"), stored.fetch("pad_id", 0), stored["pad_to_multiple_of"])
      end

      def initialize(length, direction, id, multiple = nil)
        super(length, direction)
        @id = id
        @multiple = [multiple.to_i, 1].max
      end

      def apply(batch)
        target = length || batch.map(&:size).max || 0
        target += -target % @multiple
        batch.map do |ids|
          filling = Array.new([target - ids.size, 0].max, @id)
          @left ? filling + ids : ids + filling
        end
      end

      private

      def length?(length) = length.nil? || super
    end

    # Cuts encodings to a length. The special tokens around a text count, and stay.
    class Truncation < Adjustment
      def self.from_file(stored) = stored && new(stored["max_length"], stored.fetch("direction", "right"))

      def apply(batch, before, after)
        room = [length - before - after, 0].max
        batch.map do |ids|
          text = ids[before...(ids.size - after)]
          ids.first(before) + (@left ? text.last(room) : text.first(room)) + ids.last(after)
        end
      end
    end
  end
end
