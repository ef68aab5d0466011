# frozen_string_literal: true

require_relative "closed_schema"
require_relative "regexp_translator"
require_relative "values"

module Candle
  # A JSON schema or a regular expression that a reply must follow. Any model can use it, any number of times:
  # the vocabulary is always that of the model that generates, so the tokenizer and the id are not needed.
  class StructuredConstraint
    class << self
      # `schema` is a Hash or JSON text.
      def from_schema(schema, _tokenizer = nil)
        Values.failing("Failed to create a constraint from the schema") do
          schema = Values.data(schema.is_a?(String) ? parse(schema) : schema, "the schema")
          new(json_schema: Values.data(ClosedSchema.of(schema), "the schema"))
        end
      end

      # `pattern` is a Regexp, or a String in the engine's syntax. The whole reply must match it.
      def from_regex(pattern, _tokenizer = nil)
        Values.failing("Failed to create a constraint from the pattern") do
          regex = pattern.is_a?(Regexp) ? RegexpTranslator.translate(pattern) : Values.text(pattern, "the pattern")
          new(regex: -regex)
        end
      end

      alias from_schema_with_model from_schema
      alias from_regex_with_model from_regex
      private :new

      private

      def parse(text)
        JSON.parse(Values.text(text, "the schema").delete_prefix("\uFEFF"))
      rescue JSON::ParserError => e
        raise Error, "it is not JSON: #{e.message}"
      end
    end

    attr_reader :_engine_options

    def initialize(engine_options)
      Core::Host.check_options(Values.generate(engine_options))
      @_engine_options = engine_options.freeze
      freeze
    end

    def inspect = Values.describe(self, {})
  end
end
