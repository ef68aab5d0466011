# frozen_string_literal: true

RSpec.describe Candle::GenerationConfig do
  let(:defaults) do
    { "max_length" => 512, "temperature" => 0.7, "repetition_penalty" => 1.1, "repetition_penalty_last_n" => 64,
      "seed" => an_instance_of(Integer), "stop_sequences" => [], "include_prompt" => false, "debug_tokens" => false,
      "stop_on_constraint_satisfaction" => true, "stop_on_match" => true }
  end

  it "has the presets" do
    expect(described_class.default.options).to match(defaults)
    expect(described_class.deterministic.options)
      .to match(defaults.merge("temperature" => 0.0, "top_k" => 1, "seed" => 42))
    expect(described_class.balanced.options).to match(defaults.merge("top_p" => 0.9, "top_k" => 40))
    expect(described_class.creative(max_length: 9)).to have_attributes(
      temperature: 1.0, top_p: 0.95, top_k: 50, repetition_penalty: 1.2, max_length: 9, constraint: nil
    )
  end

  it "is immutable" do
    stops = [+"END"]
    config = described_class.new(stop_sequences: stops)
    stops.first << "!"
    expect(config.stop_sequences).to eq(["END"]).and be_frozen
  end

  it "inspects what is set" do
    expect(described_class.balanced(seed: 7, debug_tokens: true).inspect).to eq(
      "#<Candle::GenerationConfig temp=0.7 max=512 top_p=0.9 top_k=40 seed=7 flags=[debug,stop_on_match]>"
    )
    expect(described_class.new(seed: 1, stop_on_match: false).inspect)
      .to eq("#<Candle::GenerationConfig temp=0.7 max=512 seed=1>")
  end

  it "F13 keeps every field that is not overridden" do
    constraint = Candle::StructuredConstraint.from_regex("a")
    config = described_class.balanced(constraint:, debug_tokens: true, repetition_penalty_last_n: 3,
                                      stop_on_match: false, stop_on_constraint_satisfaction: false)
    changed = config.with(max_length: 7, top_p: nil, top_k: nil)
    expect(changed.options).to eq(config.options.except("top_p", "top_k").merge("max_length" => 7))
    expect(changed.options).to include("has_constraint" => true)
    expect(changed.constraint).to be(constraint)
  end

  it "F15 warns of unknown keys, refuses wrong types, and takes nil for the default" do
    expect([described_class.new, described_class.new(temperature: nil, max_tokens: 5)].map(&:options))
      .to all(match(defaults))
    expect(log.string).to include(":max_tokens")
    { temperature: "hot", max_length: 1.5, top_k: -1, seed: 2**64, stop_sequences: "END", include_prompt: 1,
      top_p: Float::NAN, constraint: /a/ }.each do |key, value|
      expect { described_class.new(key => value) }.to raise_error(ArgumentError, /\A#{key} must be/)
    end
  end
end
