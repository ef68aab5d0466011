# frozen_string_literal: true

RSpec.describe "Entities" do
  def spans(entities) = entities.map { |entity| entity.values_at(:text, :label, :start, :end) }

  describe Candle::NER do
    let(:ner) { real(:tagger) }
    let(:expected) { reference(:entities) }
    let(:text) { expected[:text] }

    def relabelled(&)
      labels = ner.labels["id2label"].transform_values(&)
      described_class.new(altered(expected[:folder], "config.json" => { "id2label" => labels }).to_s, "cpu", nil)
    end

    it "F26 finds what transformers' pipeline does, at character offsets" do
      found = ner.extract_entities(text, confidence_threshold: 0.5)
      expect(spans(found))
        .to eq(expected[:entities].map { |it| [text[it[:start]...it[:end]], *it.values_at(:label, :start, :end)] })
      expect(found.map { |entity| entity[:confidence] }).to be_near(expected[:entities].map { |it| it[:score] }, 0.02)
      expect(found).to all include(source: "model")
    end

    it "gives every token's probabilities" do
      tokens = ner.predict_tokens(text)
      expect(tokens.map { |token| token.values_at("token", "index") }).to eq(expected[:tokens].each_with_index.to_a)
      expect(tokens.flat_map { |token| token["probabilities"].values })
        .to be_near(expected[:probabilities].flatten, 0.03)
      expect(tokens.map { |it| it.values_at("label", "confidence") })
        .to eq(tokens.map { |it| it["probabilities"].max_by(&:last) })
    end

    it "selects, counts tokens and formats" do
      sentence = "😀 Angela Merkel is in Paris"
      expect(ner.extract_entity_type(sentence, "per"))
        .to match([include(text: "Angela Merkel", token_start: 2, token_end: 6)])
      expect(ner.format_entities(sentence))
        .to match(/\A😀 Angela Merkel\[PER:[01]\.\d\d?\] is in Paris\[LOC:[01]\.\d\d?\]\z/)
      expect(ner.analyze(sentence, confidence_threshold: 1.1)).to eq(entities: [], tokens: ner.predict_tokens(sentence))
      expect(ner.extract_entities("")).to eq([])
    end

    it "describes itself" do
      expect(ner).to have_attributes(
        entity_types: %w[LOC MISC ORG PER], model_info: "NER model: dslim/bert-base-NER, labels: 9",
        labels: include("num_labels" => 9, "id2label" => include(0 => "O"), "label2id" => include("B-PER" => 3)),
        options: include("num_labels" => 9, "entity_types" => %w[LOC MISC ORG PER]),
        to_s: "#<Candle::NER model=dslim/bert-base-NER device=cpu labels=9 types=LOC,MISC,ORG,PER>"
      )
      expect(described_class.suggested_models.keys)
        .to eq(%i[general general_alt multilingual biomedical clinical scientific])
    end

    it "F27 keeps words whole, and reads past the model's window" do
      long = "#{'It was a day. ' * 110}Then Anna Wolfeschlegelstein came. #{'It was a day. ' * 50}"
      expect(spans(ner.extract_entities(long))).to eq([["Anna Wolfeschlegelstein", "PER", 1545, 1568]])
    end

    it "F27 keeps an entity that one of another type follows, and takes labels in lower case" do
      lower = relabelled { |label| label.sub("B-", "I-").downcase }
      sentence = "We saw the German Angela Merkel today"
      expect(lower.extract_entities(sentence).map { |it| it.values_at(:text, :label) })
        .to eq([%w[German misc], ["Angela Merkel", "per"]])
      expect([lower.supports_entity?("PER"), lower.extract_entity_type(sentence, "PER").size]).to eq([true, 1])
    end
  end

  describe Candle::PatternEntityRecognizer do
    it "groups matches by pattern, and keeps overlaps" do
      recognizer = described_class.new("N", [/(?<=é)\d(\d)/]).add_pattern('\d*')
      expect(spans(recognizer.recognize("é123 é4", nil)))
        .to eq([["12", "N", 1, 3], ["123", "N", 1, 4], ["4", "N", 6, 7]])
      expect(recognizer.recognize("7"))
        .to eq([{ text: "7", label: "N", start: 0, end: 1, confidence: 1.0, source: "pattern" }])
    end

    it "finds what String#scan does" do
      random = Random.new(1)
      patterns = [/\bé\w*/, /^a/, /a$/, /\Aa/, /a*/, /(?<!a)é|😀+/]
      200.times do
        text = Array.new(12) { ["a", "é", "😀", " ", "\n"].sample(random:) }.join
        matches = patterns.flat_map { |pattern| text.enum_for(:scan, pattern).map { Regexp.last_match } }
        expect(spans(described_class.new("X", patterns).recognize(text)))
          .to eq(matches.reject { |match| match[0].empty? }.map { |match| [match[0], "X", *match.offset(0)] })
      end
    end

    it "F36 scans all of a long text" do
      expect(spans(described_class.new("N", [/\d+/]).recognize("#{'é' * 1_100_000}42")))
        .to eq([["42", "N", 1_100_000, 1_100_002]])
    end
  end

  describe Candle::GazetteerEntityRecognizer do
    it "finds whole words by term, in either case unless told not to" do
      recognizer = described_class.new("LOC", ["York"]).add_terms("New York")
      expect(recognizer.terms).to eq(Set["york", "new york"])
      expect(spans(recognizer.recognize("NEW YORK, Yorkshire")))
        .to eq([["YORK", "LOC", 4, 8], ["NEW YORK", "LOC", 0, 8]])
      expect(recognizer.add_terms(["C++"]).recognize("c++!"))
        .to match([include(text: "c++", source: "gazetteer", confidence: 1.0)])
      expect(spans(described_class.new("LOC", ["York"], case_sensitive: true).recognize("york York")))
        .to eq([["York", "LOC", 5, 9]])
    end

    it "follows changes to its Set of terms" do
      recognizer = described_class.new("LOC", ["Rome"])
      terms = recognizer.terms
      expect { terms.replace(["oslo"]) }.to change { spans(recognizer.recognize("Rome Oslo")) }
        .from([["Rome", "LOC", 0, 4]]).to([["Oslo", "LOC", 5, 9]])
    end

    it "reads a file as people save it" do
      scratch.join("terms").write("\uFEFFRome\r\n\r\n# Not this\r\n  Málaga \r\n")
      expect(described_class.new("LOC").load_from_file(scratch / "terms").terms).to eq(Set["rome", "málaga"])
      expect { described_class.new("LOC").load_from_file(scratch / "absent") }.to raise_error(RuntimeError, /absent/)
    end

    it "F28 knows Unicode's words, and counts in the original text" do
      expect(spans(described_class.new("X", %w[caf İzmir Rome]).recognize("İzmir café Rome")))
        .to eq([["İzmir", "X", 0, 5], ["Rome", "X", 11, 15]])
    end
  end

  describe Candle::HybridNER do
    it "F29 keeps the earliest, then the longest, then the first added, and spans that only touch" do
      hybrid = described_class.new.add_pattern_recognizer("A", [/bc/, /a/, /ab/, /cd/])
      hybrid.add_pattern_recognizer("B", [/ab/])
      expect(spans(hybrid.extract_entities("abcd"))).to eq([["ab", "A", 0, 2], ["cd", "A", 2, 4]])
      expect(hybrid.model_ner).to be_nil
    end

    it "F29 F34 prefers confidence to all of those, and takes a tokenizer" do
      folder = reference(:entities)[:folder]
      hybrid = described_class.new("dslim/bert-base-NER", tokenizer: folder)
      hybrid.add_gazetteer_recognizer("SURNAME", ["merkel"])
      expect(spans(hybrid.extract_entities("😀 Angela Merkel is in Paris")))
        .to eq([["Merkel", "SURNAME", 9, 15], ["Paris", "LOC", 22, 27]])
    end
  end
end
