# frozen_string_literal: true

module Candle
  # In red-candle, a schema with `properties` means an object with no other keys. To JSON Schema, and so to the
  # engine, it allows any more of them, and a small model may invent keys until its reply is cut short.
  module ClosedSchema
    # Keywords that hold a schema or a list of them, and those that hold one for each name.
    LISTS = %w[items prefixItems additionalItems additionalProperties anyOf oneOf].freeze
    TABLES = %w[properties patternProperties $defs definitions].freeze
    # With these, several schemas describe one object, and none of them need name all of its keys.
    COMBINING = %w[allOf not if dependencies dependentRequired dependentSchemas].freeze
    BRANCHING = %w[$ref anyOf oneOf].freeze
    # These have their own say about other keys.
    OPENING = %w[additionalProperties patternProperties propertyNames minProperties enum const].freeze

    module_function

    # A copy that says what red-candle assumes. `schema` is in JSON's types.
    def of(schema)
      catch(:combined) { return close(schema) }
      schema
    end

    def close(schema)
      return schema.map { |inner| close(inner) } if schema.is_a?(Array)
      return schema unless schema.is_a?(Hash)

      throw :combined if combined?(schema)
      closed = schema.to_h { |keyword, value| [keyword, close_within(keyword, value)] }
      names_its_keys?(schema) ? { "type" => "object", **closed, "additionalProperties" => false } : closed
    end

    def close_within(keyword, value)
      return value.transform_values { |inner| close(inner) } if TABLES.include?(keyword) && value.is_a?(Hash)

      LISTS.include?(keyword) ? close(value) : value
    end

    def combined?(schema)
      keywords = schema.keys
      branches = (keywords & BRANCHING).size
      keywords.intersect?(COMBINING) || branches > 1 ||
        (branches == 1 && keywords.intersect?(["properties", "required", "items", *OPENING]))
    end

    def names_its_keys?(schema)
      named = schema["properties"]
      named.is_a?(Hash) && !named.empty? && !schema.keys.intersect?(OPENING) &&
        Array(schema["required"]).all? { |name| named.key?(name) }
    end
  end
  private_constant :ClosedSchema
end
