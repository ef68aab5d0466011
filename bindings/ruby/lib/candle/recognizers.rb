# frozen_string_literal: true

require "set"
require "strscan"
require_relative "ner"

module Candle
  # Finds entities by regular expressions. Ruby runs them, so they mean here what they mean in the rest of a program.
  class PatternEntityRecognizer
    attr_reader :entity_type, :patterns

    def initialize(entity_type, patterns = [])
      @entity_type = entity_type
      @patterns = Array(patterns).dup
    end

    def add_pattern(pattern) = tap { patterns << pattern }

    def recognize(text, _tokenizer = nil)
      Entities.search(text) { |utf8| patterns.flat_map { |pattern| scan(utf8, for_utf8(pattern)) } }
    end

    private

    def for_utf8(pattern)
      return Regexp.new(Values.text(pattern, "a pattern")) unless pattern.is_a?(Regexp)
      return pattern if !pattern.fixed_encoding? || pattern.encoding == Encoding::UTF_8

      Regexp.new(Values.text(pattern.source, "a pattern"), pattern.options)
    end

    # MatchData would count characters from the start of the text for each match.
    def scan(text, pattern)
      scanner = StringScanner.new(text, fixed_anchor: true)
      entities = []
      position = 0
      while (passed = scanner.scan_until(pattern))
        position += passed.size
        match = scanner.matched
        next position += 1 if match.empty? && scanner.getch
        break if match.empty?

        entities << Entities.from_rule(match, entity_type, (position - match.size)...position, "pattern")
      end
      entities
    end
  end

  # Finds entities from a list of terms, as whole words.
  class GazetteerEntityRecognizer
    attr_reader :entity_type, :case_sensitive

    def initialize(entity_type, terms = [], case_sensitive: false)
      @entity_type = entity_type
      @case_sensitive = case_sensitive
      @terms = Set.new
      add_terms(terms)
    end

    # The caller may change the Set at any time, so from now on each search compares it with the index.
    def terms
      @lent = true
      @terms
    end

    def add_terms(more)
      more = Values.texts(Array(more), "terms")
      @terms.merge(case_sensitive ? more : more.map(&:downcase))
      @index = nil
      self
    end

    def load_from_file(path)
      add_terms(Values.failing("Failed to load terms") { Core::Recognizer.read_terms(File.path(path)) })
    end

    def recognize(text, _tokenizer = nil)
      Entities.search(text) do |utf8|
        index.find(utf8).map { |term, _, from, to| Entities.from_rule(term, entity_type, from...to, "gazetteer") }
      end
    end

    private

    def index
      indexed, core = @index
      return core if core && (!@lent || indexed == @terms.to_a)

      indexed = @terms.to_a
      core = Values.failing("Failed to create the gazetteer") do
        Core::Recognizer.gazetteer(Values.texts(indexed, "terms"), case_sensitive)
      end
      @index = [indexed, core]
      core
    end
  end

  # A model, patterns and gazetteers together. Of entities that overlap, the most confident is kept.
  class HybridNER
    attr_reader :model_ner, :pattern_recognizers, :gazetteer_recognizers

    def initialize(model_id = nil, device: nil, **options)
      @model_ner = model_id && NER.from_pretrained(model_id, device:, **options)
      @pattern_recognizers = []
      @gazetteer_recognizers = []
    end

    def add_pattern_recognizer(type, patterns)
      tap { pattern_recognizers << PatternEntityRecognizer.new(type, patterns) }
    end

    def add_gazetteer_recognizer(type, terms, **options)
      tap { gazetteer_recognizers << GazetteerEntityRecognizer.new(type, terms, **options) }
    end

    def extract_entities(text, confidence_threshold: 0.9)
      by_rule = (pattern_recognizers + gazetteer_recognizers).flat_map { |recognizer| recognizer.recognize(text) }
      Entities.merge([*model_ner&.extract_entities(text, confidence_threshold:), *by_rule])
    end
  end
end
