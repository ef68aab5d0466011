# frozen_string_literal: true

module Candle
  # The type of a tensor's elements.
  class DType
    # Bits of precision, and the exponents of the smallest step and of the first power that overflows.
    SHORT_FLOATS = { f16: [11, -24, 16], bf16: [8, -133, 128] }.freeze
    INTEGERS = { u8: 0..255, u32: 0..((2**32) - 1), i64: -(2**63)..((2**63) - 1) }.freeze
    NAMES = [:f32, :f64, *SHORT_FLOATS.keys, *INTEGERS.keys].freeze
    private_constant :SHORT_FLOATS, :INTEGERS, :NAMES

    # What a `dtype` argument means.
    def self._from(given)
      name = given.to_s.downcase.to_sym
      return new(name) if NAMES.include?(name)

      raise ArgumentError, "dtype must be one of #{NAMES.join(', ')}, not #{given.inspect}"
    end
    private_class_method :new

    def initialize(name)
      @name = name
      freeze
    end

    def to_sym = @name
    def to_s = @name.to_s.upcase
    alias inspect to_s

    def ==(other) = other.is_a?(DType) && to_sym == other.to_sym
    alias eql? ==

    def hash = [DType, @name].hash
    def integer? = INTEGERS.key?(@name)

    # The nearest numbers that this type holds. Integers are cut towards zero and stop at their limits.
    def _round(numbers)
      case @name
      when :f64 then numbers.map(&:to_f)
      when :f32 then numbers.pack("f*").unpack("f*")
      when *SHORT_FLOATS.keys then numbers.map { |number| shorten(number.to_f, *SHORT_FLOATS[@name]) }
      else numbers.map { |number| number.to_f.nan? ? 0 : number.clamp(INTEGERS[@name]).to_i }
      end
    end

    private

    def shorten(number, bits, smallest, overflow)
      return number if number.zero? || !number.finite?

      step = [Math.frexp(number).last - bits, smallest].max
      rounded = Math.ldexp(Math.ldexp(number, -step).round(half: :even), step)
      rounded.abs < 2.0**overflow ? rounded : rounded * Float::INFINITY
    end
  end
end
