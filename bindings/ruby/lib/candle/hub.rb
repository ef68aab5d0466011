# frozen_string_literal: true

module Candle
  # Ids on the Hugging Face hub.
  module Hub
    # The oldest models had ids with no owner, which programs still use. The engine would take those for paths.
    OWNERS = { "google-bert" => /\Abert-(base|large)-[\w-]+\z/, "albert" => /\Aalbert-\w+-v\d\z/,
               "distilbert" => /\Adistil(bert-base-[\w-]+|roberta-base|gpt2)\z/,
               "FacebookAI" => /\A(xlm-)?roberta-(base|large)(-mnli|-finetuned-conll[\w-]+)?\z/,
               "openai-community" => /\Agpt2(-medium|-large|-xl)?\z/, "google-t5" => /\At5-(small|base|large|\d+b)\z/,
               "almanach" => /\Acamembert-base\z/ }.freeze

    module_function

    # A path or an id, as the engine takes it.
    def reference(given)
      text = File.path(given)
      owner, = OWNERS.find { |_, names| names.match?(text.b) } unless File.exist?(text)
      owner ? "#{owner}/#{text}" : text
    end

    def id?(reference) = reference.b.match?(%r{\A\w[\w.-]*/[\w.-]+([@:].*)?\z}) && !File.exist?(reference)
  end
  private_constant :Hub
end
