# frozen_string_literal: true

require_relative "entities"
require_relative "model"

module Candle
  # Finds named entities in text of any length. Offsets count characters, and ends are exclusive.
  class NER
    include Model

    def self.from_pretrained(model_id, device: nil, tokenizer: nil, **options)
      new(model_id, device, tokenizer, **options)
    end

    def self.suggested_models
      { general: { model: "Babelscape/wikineural-multilingual-ner", note: "People, places and organizations" },
        general_alt: { model: "dslim/bert-base-NER", tokenizer: "bert-base-cased", note: "The same, in English" },
        multilingual: { model: "Davlan/bert-base-multilingual-cased-ner-hrl", note: "The same, in ten languages" },
        biomedical: { model: "dmis-lab/biobert-base-cased-v1.2", note: "A base to fine-tune on biomedical text" },
        clinical: { model: "emilyalsentzer/Bio_ClinicalBERT", note: "A base to fine-tune on clinical notes" },
        scientific: { model: "allenai/scibert_scivocab_uncased", note: "A base to fine-tune on papers" } }
    end

    def initialize(model_id, device = nil, tokenizer = nil, **options)
      load_encoder(Core::Tagger, model_id, device, tokenizer, options)
    end

    def extract_entities(text, confidence_threshold: 0.9)
      threshold = Float(confidence_threshold)
      Entities.search(text) do |utf8|
        rows = threshold > 1 ? [] : tagging { @core.entities(utf8, [threshold, 0.0].max) }
        rows.map { |row| Entities.from_model(row) }
      end
    end

    def extract_entity_type(text, type, confidence_threshold: 0.9)
      extract_entities(text, confidence_threshold:).select { |entity| entity[:label].casecmp?(type.to_s) }
    end

    def predict_tokens(text)
      names = @core.labels
      tagging { @core.tokens(Values.text(text, "text")) }.each_with_index.map do |(id, best, probabilities), index|
        { "token" => tokenizer.id_to_token(id), "label" => names[best], "confidence" => probabilities[best],
          "index" => index, "probabilities" => names.zip(probabilities).to_h }
      end
    end

    def analyze(text, confidence_threshold: 0.9)
      { entities: extract_entities(text, confidence_threshold:), tokens: predict_tokens(text) }
    end

    def format_entities(text, confidence_threshold: 0.9)
      utf8 = Values.text(text, "text")
      characters = utf8.chars
      extract_entities(utf8, confidence_threshold:).each do |entity|
        characters[entity[:end] - 1] += "[#{entity[:label]}:#{entity[:confidence].round(2)}]"
      end
      characters.join
    end

    def labels
      ids = @core.labels.each_with_index.to_a
      { "id2label" => ids.to_h(&:reverse), "label2id" => ids.to_h, "num_labels" => ids.size }
    end

    def entity_types = @core.labels.grep_v(/\AO\z/i).map { |label| label.sub(/\A[BIESLU]-/i, "") }.uniq.sort
    def supports_entity?(type) = entity_types.any? { |name| name.casecmp?(type.to_s) }

    def model_info = "NER model: #{model_id}, labels: #{@core.labels.size}"
    def options = super.merge("num_labels" => @core.labels.size, "entity_types" => entity_types)

    def inspect
      Values.describe(self, model: model_id, device:, labels: @core.labels.size, types: entity_types.join(","))
    end
    alias to_s inspect

    private

    def tagging(&) = Values.failing("Failed to tag the text", &)
  end
end
