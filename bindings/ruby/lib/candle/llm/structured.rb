# frozen_string_literal: true

module Candle
  class LLM
    # Replies that follow a schema or a pattern.
    module Structured
      def constraint_from_schema(schema) = StructuredConstraint.from_schema(schema)
      def constraint_from_regex(pattern) = StructuredConstraint.from_regex(pattern)

      def generate_regex(prompt, pattern:, **options)
        generate_constrained(prompt, constraint_from_regex(pattern), **options)
      end

      # The parsed JSON, or the text as it is if it was cut short.
      def generate_structured(prompt, schema:, warn_on_parse_error: false, **options)
        text = generate_constrained(prompt, constraint_from_schema(schema), **options)
        JSON.parse(text, max_nesting: false)
      rescue JSON::ParserError => e
        Candle.logger.warn("The reply is not whole JSON; raise max_length: #{e.message}") if warn_on_parse_error
        text
      end

      private

      def generate_constrained(prompt, constraint, config: nil, reset_cache: true, **settings)
        generate(prompt, config: check_config(config).with(**settings, constraint:), reset_cache:)
      end
    end
  end
end
