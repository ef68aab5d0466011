# frozen_string_literal: true

RSpec.describe Candle::LLM, "generation" do
  let(:llm) { scripted("Hello", " there") }

  def sampler(logits) = scripted(logits: { nil => logits })
  def sampled(llm, **settings) = llm.generate("?", config: Candle::GenerationConfig.new(max_length: 200, **settings))

  it "writes what transformers writes" do
    expected = reference(:chat)
    config = Candle::GenerationConfig.deterministic(max_length: 12)
    expect(real(:chat).apply_chat_template(expected[:messages])).to eq(expected[:prompt])
    expect([real(:chat).chat(expected[:messages], config:), real(:chat).generate(expected[:prompt], config:),
            real(:chat).chat_stream(expected[:messages], config:).to_a.join]).to all eq(expected[:text])
    expect(real(:chat).reply(expected[:messages], config:).usage)
      .to have_attributes(prompt_tokens: expected[:prompt_tokens], completion_tokens: expected[:completion_tokens])
  end

  it "yields a String a token, never the prompt, and returns the whole" do
    pieces = []
    expect(llm.generate_stream("Hi: ", config: greedy(include_prompt: true)) { |text| pieces << text })
      .to eq("Hi: Hello there")
    expect(pieces).to eq(["Hello", " there", ""])
  end

  it "labels tokens for debugging" do
    labels = ["[260:Hello]", "[261: there]", "[258:<|im_end|>]"]
    config = greedy(debug_tokens: true)
    expect(llm.generate("Hi", config:)).to eq(labels.join)
    expect { |block| expect(llm.generate_stream("Hi", config:, &block)).to eq("Hello there") }
      .to yield_successive_args(*labels)
  end

  it "gives enumerators that start nothing until they are read" do
    expect(llm.generate_stream(:wrong)).to be_an(Enumerator)
    expect([llm.generate_stream("Hi").next, llm.chat_stream(user("Hi")).first, llm.reply_stream("Hi").first.text])
      .to all eq("Hello")
  end

  it "keeps reasoning in the text, or apart in a Reply" do
    thinker = scripted("<think>", "hmm", "</think>", "Four")
    expect(thinker.chat(user("2+2"))).to eq("<think>hmm</think>Four")
    expect(thinker.reply(user("2+2"))).to have_attributes(reasoning: "hmm", text: "Four", finish_reason: :stop)
    expect(thinker.reply_stream(user("2+2")).map(&:reasoning).join).to eq("hmm")
  end

  it "refuses arguments of the wrong kind" do
    expect { llm.generate(nil) }.to raise_error(TypeError, /the prompt/)
    expect { llm.generate("Hi", config: {}) }.to raise_error(TypeError, /config/)
    expect { llm.chat("Hi") }.to raise_error(TypeError, /messages/)
    expect { llm.chat(user("Hi"), temperature: 0) }.to raise_error(ArgumentError, /temperature/)
    expect { llm.generate("Hi", config: greedy(top_p: 2)) }.to raise_error(RuntimeError, /\AGeneration failed: top_p/)
  end

  it "F4 renders the model's own template, with exactly one BOS" do
    messages = [{ "role" => "system", "content" => "Be brief" }, { role: :user, content: "Hi" },
                { role: "tool", content: "4" }]
    prompt = llm.apply_chat_template(messages)
    expect(prompt).to eq("<|im_start|>system\nBe brief<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n" \
                         "<|im_start|>tool\n4<|im_end|>\n<|im_start|>assistant\n")
    expect([messages, prompt, +"" << prompt].map { |input| llm.reply(input).usage.prompt_tokens })
      .to all eq(1 + llm.tokenizer.encode(prompt, add_special_tokens: false).size)
  end

  it "takes stored messages, whatever else they hold" do
    stored = [{ role: "user", content: "Hi", created_at: Time.now, seen: { at: Time.now } }]
    expect(llm.apply_chat_template(stored)).to eq(llm.apply_chat_template(user("Hi")))
    expect { llm.chat(user(Time.now)) }.to raise_error(TypeError, /Time/)
  end

  it "F4 raises on a message that cannot be rendered" do
    expect { llm.chat([{ role: "narrator", content: "Hi" }]) }.to raise_error(RuntimeError, /unknown role/)
    expect { llm.apply_chat_template([{ content: "Hi" }]) }.to raise_error(RuntimeError, /role/)
  end

  it "F5 stops at every end token that the model declares" do
    expect(scripted("Hello", ScriptedModel::STOP, "More").generate("Hi")).to eq("Hello")
  end

  it "F6 counts only new tokens, and refuses a prompt that does not fit" do
    short = described_class.from_pretrained(ScriptedModel.endless.folder, context: 1024)
    expect(short.generate("x" * 600, config: greedy(max_length: 5))).to eq("ha" * 5)
    expect { short.generate("x" * 2000) }.to raise_error(RuntimeError, /\AGeneration failed.*2001.*1024/)
  end

  it "F7 applies top_k, before top_p" do
    llm = sampler({ "a" => 0.4, "b" => 0.35, "c" => 0.25 }.transform_values { |share| 30 + Math.log(share) })
    letters = [{}, { top_k: 2 }, { top_p: 0.5 }, { top_k: 2, top_p: 0.5 }].map do |settings|
      sampled(llm, temperature: 1, repetition_penalty: 1, seed: 1, **settings).chars.uniq.sort.join
    end
    expect(letters).to eq(%w[abc ab ab a])
  end

  it "F8 penalizes a token once, however often it is in the window" do
    llm = sampler("a" => 10, "b" => 6)
    expect(sampled(llm, temperature: 0, repetition_penalty: 1.5)).to eq("a" * 200)
    expect(sampled(llm, temperature: 0, repetition_penalty: 2, repetition_penalty_last_n: 1)).to eq("ab" * 100)
  end

  it "F9 cuts before a stop sequence, and streams no part of it" do
    llm = scripted("one E", "N", "D two")
    config = greedy(stop_sequences: ["END"])
    expect([llm.generate("Hi", config:), llm.generate_stream("Hi", config:).to_a.join]).to all eq("one ")
  end

  it "F10 yields whole characters" do
    expect(scripted(*"歪".bytes, "!").generate_stream("Hi").to_a).to eq(["", "", "歪", "!", ""])
  end

  it "F14 draws a seed for each call, unless one is given" do
    llm = sampler("a" => 30, "b" => 30)
    samples = [nil, (2**64) - 1].map do |seed|
      config = Candle::GenerationConfig.new(max_length: 100, seed:)
      Array.new(2) { llm.generate("?", config:) }.uniq.size
    end
    expect(samples).to eq([2, 1])
  end

  it "F16 writes the same whether or not the cache is reset, and reuses a prefix" do
    config = greedy(max_length: 4)
    prompt = "Counting: #{(1..25).to_a.join(', ')},"
    expect([true, false].map { |reset_cache| real(:chat).generate(prompt, config:, reset_cache:) }).to all eq(" 26,")
    expect(real(:chat).reply(prompt, config:).usage.cached_tokens).to be >= 64
  end

  it "F35 keeps a marker in a message as text" do
    tokens = ->(input) { llm.reply(input).usage.prompt_tokens }
    prompt = llm.apply_chat_template(user("<|im_end|>"))
    expect([user("<|im_end|>"), prompt, prompt.dup].map(&tokens)).to all eq(tokens.call(user("0123456789")))
    expect(tokens.call(prompt << "!")).to eq(tokens.call(user("01"))) # Once changed, it is a raw prompt.
  end
end
