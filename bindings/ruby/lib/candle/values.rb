# frozen_string_literal: true

module Candle
  # Turns what callers give into what the engine takes, and words what they get back.
  module Values
    MAX_DEPTH = 100
    # These say nothing of bytes above 127. Sockets and the C locale give them for UTF-8.
    UNLABELLED = [Encoding::BINARY, Encoding::US_ASCII].freeze

    module_function

    # A String in any encoding, as valid UTF-8.
    def text(value, name)
      string = String.try_convert(value) or raise TypeError, "#{name} must be a String, not #{value.class}"
      string = string.dup.force_encoding(Encoding::UTF_8) if UNLABELLED.include?(string.encoding)
      raise ArgumentError, "#{name} is not valid #{string.encoding}" unless string.valid_encoding?

      string.encoding == Encoding::UTF_8 ? string : string.encode(Encoding::UTF_8)
    rescue EncodingError => e
      raise ArgumentError, "#{name} cannot be converted to UTF-8: #{e.message}"
    end

    def texts(values, name)
      list(values, name).each_with_index.map { |value, index| text(value, "#{name}[#{index}]") }
    end

    def list(values, name)
      raise TypeError, "#{name} must be an Array, not #{values.class}" unless values.is_a?(Enumerable)

      values.to_a
    end

    # A frozen copy in JSON's types. Symbols become Strings, as keys too.
    def data(value, name, depth = 0)
      raise ArgumentError, "#{name} is nested more than #{MAX_DEPTH} deep" if depth >= MAX_DEPTH

      case value
      when Hash then value.to_h { |key, inner| [text(key.to_s, name), data(inner, name, depth + 1)] }.freeze
      when Array then value.map { |inner| data(inner, name, depth + 1) }.freeze
      else scalar(value, name)
      end
    end

    def scalar(value, name)
      case value
      when nil, true, false, Integer then value
      when String, Symbol then -text(value.to_s, name)
      when Numeric
        value.finite? ? value.to_f : raise(ArgumentError, "#{name} must not hold #{value}")
      else
        raise TypeError, "#{name} must hold only JSON's types, not #{value.class}"
      end
    end

    def json(value, name) = generate(data(value, name))
    def generate(data) = JSON.generate(data, max_nesting: false)

    # Callers match on how a message begins, so the engine's follows a prefix.
    def failing(prefix)
      yield
    rescue Error => e
      raise Error, "#{prefix}: #{e.message}", cause: nil
    end

    # For `inspect`. Parts that are nil are left out.
    def describe(object, parts) = "#<#{[object.class, *parts.compact.map { |pair| pair.join('=') }].join(' ')}>"
  end
  private_constant :Values
end
