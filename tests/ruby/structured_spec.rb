# frozen_string_literal: true

RSpec.describe Candle::LLM, "structured generation" do
  let(:schema) do
    { type: "object", properties: { city: { enum: %w[Paris Oslo] }, big: { type: "boolean" } },
      required: %w[city big], additionalProperties: false }
  end
  # Every byte is as likely as any other, so its replies roam over all that a constraint allows.
  let(:monkey) { scripted(logits: { nil => {} }) }

  def samples(pattern, count = 30)
    config = Candle::GenerationConfig.new(constraint: monkey.constraint_from_regex(pattern))
    Array.new(count) { |seed| monkey.generate("?", config: config.with(seed:)) }
  end

  it "returns parsed JSON from a real model" do
    prompt = real(:chat).apply_chat_template(user("What is the capital of France?"))
    expect(real(:chat).generate_structured(prompt, schema:, temperature: 0))
      .to match("city" => "Paris", "big" => be(true).or(be(false)))
  end

  it "returns the text, and can warn, when the JSON is cut short" do
    expect(monkey.generate_structured("?", schema: JSON.generate(schema), max_length: 1)).to eq("{")
    expect { monkey.generate_structured("?", schema:, max_length: 1, warn_on_parse_error: true) }
      .to change(log, :size).from(0)
  end

  describe "keys that a schema does not name" do
    let(:flag) { { properties: { a: { const: 1 } }, required: ["a"] } }

    def objects(schema) = Array.new(20) { |seed| monkey.generate_structured("?", schema:, seed:, max_length: 200) }.uniq

    it "never come, at any depth" do
      expect(objects(flag)).to eq([{ "a" => 1 }])
      list = { type: "array", items: { anyOf: [{ "$ref": "#/$defs/flag" }] }, minItems: 1, maxItems: 1 }
      expect(objects({ properties: { not: list }, required: ["not"], "$defs": { flag: } }))
        .to eq([{ "not" => [{ "a" => 1 }] }])
    end

    it "come where the schema asks for them" do
      only = { type: "object", maxProperties: 2, propertyNames: { enum: %w[a b] } }
      other = { properties: { b: { const: 2 } }, required: ["b"] }
      [{ allOf: [flag, other], **only }, { anyOf: [flag], **other, **only },
       { **flag, **only, required: %w[a b], additionalProperties: { const: 2 } }].each do |schema|
        expect(objects(schema)).to eq([{ "a" => 1, "b" => 2 }])
      end
    end
  end

  it "ends when nothing more may follow" do
    texts = [true, false].map { |stop_on_match| monkey.generate_regex("?", pattern: '\d{3}', stop_on_match:, seed: 1) }
    expect(texts.uniq).to match([/\A\d{3}\z/])
  end

  it "gives only the answer of a model that would think" do
    thinker = scripted("<think>", "hmm", "</think>", "42")
    expect(thinker.generate_regex(thinker.apply_chat_template(user("?")), pattern: /42/)).to eq("42")
  end

  it "makes constraints in each of red-candle's ways" do
    made = Candle::StructuredConstraint.then do |it|
      [it.from_schema('{"const": 7}', monkey.tokenizer), it.from_schema_with_model('{"const": 7}', "org/unused"),
       it.from_regex("7", monkey.tokenizer), it.from_regex_with_model("7", "org/unused")]
    end
    expect(made.map { |constraint| monkey.generate("?", config: greedy(constraint:)) }).to all eq("7")
  end

  it "refuses a bad schema or pattern when the constraint is made" do
    ["{", { type: "nonsense" }].each do |bad|
      expect { monkey.constraint_from_schema(bad) }.to raise_error(RuntimeError, /\AFailed to create/)
    end
    ["(", /(a)\1/, /a(?=b)/, /\bword/, /a++/, /[a&&b]/].each do |bad|
      expect { monkey.constraint_from_regex(bad) }.to raise_error(RuntimeError, /\AFailed to create/)
    end
  end

  it "F12 constrains a call that has its own config" do
    config = Candle::GenerationConfig.creative
    expect(monkey.generate_structured("?", schema:, config:).keys).to match_array(%w[city big])
    expect(monkey.generate_regex("?", pattern: /yes|no/, config:)).to eq("yes").or eq("no")
  end

  it "F12 honours a Regexp's flags" do
    expect(samples(/é/i).uniq).to match_array(%w[é É])
    expect(samples(/a#{/b/i}(?i)c|d/, 100).uniq).to match_array(%w[abc aBc abC aBC abd aBd abD aBD])
    expect(samples(/ a \  [ ] b # Not this. /x).uniq).to eq(["a  b"])
    expect([/./, /./m].map { |pattern| scripted("\n").generate_regex("?", pattern:) == "\n" }).to eq([false, true])
  end

  [/\A\h{4}\z/, /[[:upper:]&&\p{Greek}][^\W\d]/, /(?<year>\d{,2})\s\u00e9\u{61 62}/, /[\[\]^-]{3}\.\*a{x}/,
   /[^a-z]\S\D\W/i, %r{^(?:\t|\x41|\e)(?#note)/$}, Regexp.new("[あ-ん]".encode("EUC-JP"))].each do |pattern|
    it "F12 reads #{pattern.inspect.encode('UTF-8')} as Ruby does" do
      whole = Regexp.new("\\A(?:#{pattern.source.encode('UTF-8')})\\z", pattern.options)
      expect(samples(pattern)).to all match(whole)
    end
  end
end
