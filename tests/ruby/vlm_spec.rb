# frozen_string_literal: true

RSpec.describe Candle::VLM do
  let(:expected) { reference(:vision) }
  let(:image) { Pathname(expected[:image]) }
  let(:vlm) { described_class.from_pretrained(expected[:model]) }

  it "answers as transformers does with LLaVA-Next, whatever was asked before" do
    2.times do
      expect(vlm.ask(image.to_s, "ba ke", max_length: 6)).to eq(expected[:answer])
      expect(vlm.describe(image, max_length: 6)).to eq(expected[:description])
    end
  end

  it "says what it is" do
    expect(vlm.inspect).to eq(%(#<Candle::VLM model_id="#{expected[:model]}" device=#{Candle::Device.best}>))
    expect(vlm.tokenizer).to be_a(Candle::Tokenizer)
  end

  it "ignores options that it does not know, but not a misspelt device" do
    expect(described_class.from_pretrained(expected[:model], dtype: :f16).model_id).to eq(expected[:model])
    expect { described_class.from_pretrained(expected[:model], device: "cdua") }.to raise_error(ArgumentError)
  end

  it "names the cause when an image cannot be read" do
    scratch.join("cut.png").binwrite(image.binread(100))
    expect { vlm.describe(scratch / "cut.png") }.to raise_error(RuntimeError, /cut.png: the file is cut off/)
    expect { vlm.describe(scratch / "absent.png") }.to raise_error(RuntimeError, /No such file/)
  end

  it "refuses an image for a model that reads only text" do
    text_only = described_class.from_pretrained(ScriptedModel.new("Hi").folder)
    expect { text_only.describe(image) }.to raise_error(RuntimeError, /reads only text/)
  end
end
