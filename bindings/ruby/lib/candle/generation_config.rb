# frozen_string_literal: true

require_relative "structured_constraint"
require_relative "values"

module Candle
  # How to generate. It is immutable.
  class GenerationConfig
    # Each type's description and test.
    TYPES = {
      count: ["an Integer from 0", ->(value) { value.is_a?(Integer) && value >= 0 }],
      seed: ["an Integer from 0 to 2**64 - 1", ->(value) { value.is_a?(Integer) && value.between?(0, (2**64) - 1) }],
      number: ["a finite number", ->(value) { value.is_a?(Numeric) && value.real? && value.finite? }],
      flag: ["true or false", ->(value) { [true, false].include?(value) }],
      name: ["a String", ->(value) { value.is_a?(String) || value.is_a?(Symbol) }],
      strings: ["an Array of Strings", ->(value) { value.is_a?(Array) && value.all?(String) }],
      table: ["a Hash", ->(value) { value.is_a?(Hash) }],
      constraint: ["a StructuredConstraint", ->(value) { value.is_a?(StructuredConstraint) }]
    }.freeze
    # Each key's type and default.
    KEYS = {
      max_length: [:count, 512], temperature: [:number, 0.7], top_p: [:number], top_k: [:count],
      repetition_penalty: [:number, 1.1], repetition_penalty_last_n: [:count, 64], seed: [:seed],
      stop_sequences: [:strings, [].freeze], include_prompt: [:flag, false], debug_tokens: [:flag, false],
      constraint: [:constraint], stop_on_constraint_satisfaction: [:flag, true], stop_on_match: [:flag, true]
    }.freeze
    # The engine's own options, which go to it under the same names.
    ENGINE_KEYS = {
      min_p: [:number], presence_penalty: [:number], frequency_penalty: [:number], logit_bias: [:table],
      logprobs: [:count], ignore_eos: [:flag], truncate: [:flag], tool_choice: [:name], parallel_tool_calls: [:flag],
      enable_thinking: [:flag], thinking_budget: [:count], chat_template_kwargs: [:table], cache_key: [:name]
    }.freeze
    ALL_KEYS = KEYS.merge(ENGINE_KEYS).freeze
    DEFAULTS = ALL_KEYS.transform_values { |_type, default| default }.compact.freeze
    LARGEST_COUNT = (2**31) - 1
    private_constant :TYPES, :KEYS, :ENGINE_KEYS, :ALL_KEYS, :DEFAULTS, :LARGEST_COUNT

    class << self
      def default = new
      def deterministic(**overrides) = new({ temperature: 0.0, top_k: 1, seed: 42, **overrides })
      def balanced(**overrides) = new({ top_p: 0.9, top_k: 40, **overrides })

      def creative(**overrides)
        new({ temperature: 1.0, top_p: 0.95, top_k: 50, repetition_penalty: 1.2, **overrides })
      end
    end

    def initialize(settings = nil)
      assign(settings.to_h, Random.new_seed % (2**64))
    end

    (ALL_KEYS.keys - [:seed]).each { |key| define_method(key) { @settings[key] } }

    # Unless one was given, each call draws its own, and this is only a placeholder.
    def seed = @settings.fetch(:seed, @shown_seed)

    def with(**overrides) = self.class.allocate.send(:assign, @settings.merge(overrides), @shown_seed)

    def options
      shown = @settings.except(:constraint).merge(seed:, has_constraint: constraint && true)
      shown.compact.transform_keys(&:to_s)
    end

    def inspect
      flags = { debug: debug_tokens, constraint:, stop_on_match: }.filter_map { |name, set| name if set }
      Values.describe(self, temp: temperature, max: max_length, top_p:, top_k:, seed:,
                            flags: flags.empty? ? nil : "[#{flags.join(',')}]")
    end

    # As the engine names them. What is switched off is said so, or the model's own default would apply.
    def _engine_options
      { max_tokens: count(max_length), temperature:, top_p: top_p || 1, top_k: count(top_k || 0), min_p: 0,
        seed: @settings[:seed] && [seed].pack("Q").unpack1("q"), stop: stop_sequences,
        **penalty, **@settings.slice(*ENGINE_KEYS.keys), **constraint&._engine_options.to_h }
    end

    private

    def assign(settings, shown_seed)
      @settings = DEFAULTS.merge(settings.filter_map { |key, value| check(key.to_s.to_sym, value) }.to_h).freeze
      @shown_seed = shown_seed
      freeze
    end

    def count(value) = [value, LARGEST_COUNT].min

    def penalty
      return { repetition_penalty: 1 } if repetition_penalty_last_n.zero?

      { repetition_penalty:, repetition_window: count(repetition_penalty_last_n) }
    end

    # The key and the value to keep, if any.
    def check(key, value)
      type, = ALL_KEYS[key]
      Candle.logger.warn("GenerationConfig has no key #{key.inspect}; it is ignored") unless type
      return if type.nil? || value.nil?

      description, test = TYPES[type]
      raise ArgumentError, "#{key} must be #{description}, not #{value.inspect}" unless test.call(value)
      return [key, value] if type == :constraint

      [key, type == :number ? value.to_f : Values.data(value, key)]
    end
  end
end
