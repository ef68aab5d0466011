# frozen_string_literal: true

require "objspace"

RSpec.describe "Ruby's runtime" do
  let(:folder) { ScriptedModel.endless.folder }
  let(:endless) { Candle::LLM.from_pretrained(folder) }
  let(:forever) { greedy(max_length: 2**40) }

  def cpu_seconds = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
  def descriptors = Dir.children("/proc/self/fd").size

  def expect_to_have_stopped
    eventually { cpu_seconds.then { |before| sleep(0.05) && cpu_seconds - before < 0.002 } }
    expect(endless.generate("?", config: greedy(max_length: 2))).to eq("haha")
  end

  # A thread that has got as far as waiting in the block.
  def waiting(&)
    Thread.new(&).tap do |thread|
      thread.report_on_exception = false
      eventually { thread.stop? }
    end
  end

  describe "F11 stopping a generation" do
    it "by break, throw or an exception" do
      endless
      GC.start
      expect do
        expect(endless.generate_stream("?", config: forever) { |text| break text })
          .to eq("ha")
        expect(catch(:out) { endless.chat_stream(user("?"), config: forever) { |text| throw :out, text } }).to eq("ha")
        expect { endless.generate_stream("?", config: forever) { raise KeyError, "mine" } }
          .to raise_error(KeyError, "mine")
      end.not_to(change { descriptors })
      expect_to_have_stopped
    end

    it "by Timeout" do
      expect { Timeout.timeout(0.05) { endless.generate("?", config: forever) } }.to raise_error(Timeout::Error)
      expect_to_have_stopped
    end

    it "by killing its thread, while others use the model" do
      endless
      thread = waiting { endless.generate("?", config: forever) }
      expect(endless.generate("?", config: greedy(max_length: 1))).to eq("ha")
      thread.kill.join
      expect_to_have_stopped
    end

    it "by Ctrl-C" do
      expect(ruby(<<~RUBY, folder)).to eq("ha")
        require "candle"
        trap("INT", "DEFAULT")
        llm = Candle::LLM.from_pretrained(ARGV[0])
        config = Candle::GenerationConfig.new(max_length: 2**40)
        begin
          Thread.new { sleep(0.1) && Process.kill("INT", Process.pid) }
          llm.generate("?", config:)
        rescue Interrupt
          print llm.generate("?", config: config.with(max_length: 1))
        end
      RUBY
    end

    it "by exiting" do
      expect(ruby(<<~RUBY, folder)).to eq("ha")
        require "candle"
        config = Candle::GenerationConfig.new(max_length: 2**40)
        print Candle::LLM.from_pretrained(ARGV[0]).generate_stream("?", config:).next
      RUBY
    end
  end

  describe "an encoder's long call" do
    let(:texts) { ["word " * 200] * 50_000 }

    it "lets other threads use the model, and ends on an exception" do
      embedder = real(:embedder)
      alone = embedder.embedding("Hello")
      thread = waiting { embedder.embed_batch(texts) }
      expect(embedder.embedding("Hello")).to eq(alone)
      thread.raise(KeyError)
      expect { thread.join }.to raise_error(KeyError)
      expect(embedder.embedding("Hello")).to eq(alone)
    end

    it "ends on Timeout" do
      reranker = real(:reranker)
      expect { Timeout.timeout(0.2) { reranker.rerank("?", texts) } }.to raise_error(Timeout::Error)
      expect(reranker.rerank("?", ["Yes"]).size).to eq(1)
    end

    it "goes on after a signal's handler" do
      embedder = real(:embedder)
      some = texts.first(8)
      signals = 0
      before = trap("USR1") { signals += embedder.tokenizer.encode("").size }
      sender = Thread.new { loop { Process.kill("USR1", Process.pid) && sleep(0.005) } }
      eventually { signals.positive? }
      expect(embedder.embed_batch(some).nested_values).to all eq(embedder.embed_batch(some.first(1)).values)
    ensure
      sender.kill.join
      trap("USR1", before)
    end
  end

  it "F11 lets a block use the model" do
    inner = endless.generate_stream("?", config: greedy(max_length: 2)).map do |text|
      endless.tokenizer.decode(endless.tokenizer.encode(text)) + endless.generate("?", config: greedy(max_length: 1))
    end
    expect(inner).to eq(%w[haha haha])
  end

  it "F11 gives each of many threads the reply that it would get alone" do
    llm = real(:chat)
    write = ->(seed) { llm.generate("Story #{seed}:", config: Candle::GenerationConfig.creative(max_length: 5, seed:)) }
    expect(Array.new(4) { |seed| Thread.new(seed, &write) }.map(&:value)).to eq(Array.new(4, &write))
  end

  it "works in a child after fork, even one made during a generation" do
    work = lambda do
      [real(:chat).generate("1, 2, 3,", config: greedy(max_length: 3)), real(:embedder).embedding("Hello").values,
       real(:reranker).rerank("?", ["Yes"])[0][:score], real(:tagger).format_entities("Ana is in Rome"),
       endless.generate("?", config: greedy(max_length: 2))]
    end
    expected = work.call
    thread = waiting { endless.generate("?", config: forever) }
    expect(in_child(&work)).to eq(expected)
    expect(work.call).to eq(expected)
  ensure
    thread&.kill&.join
  end

  describe "the garbage collector" do
    it "knows what a model weighs" do
      parts = ObjectSpace.reachable_objects_from(real(:chat))
      expect(parts.sum { |part| ObjectSpace.memsize_of(part) }).to be_within(10).percent_of(135_000_000 * 2)
    end

    it "frees a model, with its thread" do
      expect(ruby(<<~RUBY, folder).to_i).to be < 5
        require "candle"
        use = -> { Candle::LLM.from_pretrained(ARGV[0]).generate_stream("?").first }
        use.call
        before = Dir.children("/proc/self/task").size
        20.times { use.call }
        GC.start
        print Dir.children("/proc/self/task").size - before
      RUBY
    end

    it "may run at every allocation, and move every object" do
      expect(ruby(<<~RUBY, folder, Helpers::MODELS[:embedder].last)).to eq("true true")
        require "candle"
        llm = Candle::LLM.from_pretrained(ARGV[0])
        embedder = Candle::EmbeddingModel.from_pretrained(ARGV[1])
        config = Candle::GenerationConfig.deterministic(max_length: 2)
        places = Candle::GazetteerEntityRecognizer.new("LOC", ["Rome"])
        work = lambda do
          [llm.generate_stream("é", config:) { GC.compact unless GC.stress }, llm.tokenizer.encode_batch(%w[é ha]),
           embedder.embedding("é").values, places.recognize("in Rome"), (llm.tokenizer.decode([-1]) rescue $!.message)]
        end
        expected = work.call
        GC.verify_compaction_references(double_heap: true, toward: :empty)
        print work.call == expected
        GC.stress = 1 # Minor collections, which also check the write barriers.
        stressed = work.call
        GC.stress = false
        print " ", stressed == expected
      RUBY
    end
  end

  describe "encodings" do
    %w[UTF-16LE UTF-16 UTF-32BE ISO-8859-1 Windows-1252 GB18030 BINARY].each do |name|
      it "reads #{name}" do
        text = "Zoë lives in Málaga"
        other = name == "BINARY" ? text.b : text.encode(name)
        expect(endless.generate(other, config: greedy(max_length: 1, include_prompt: true))).to eq("#{text}ha")
        expect(endless.apply_chat_template(user(other))).to include(text)
        expect(real(:embedder).embedding(other)).to eq(real(:embedder).embedding(text))
        expect(real(:reranker).rerank(other, [other])[0])
          .to eq(real(:reranker).rerank(text, [text])[0].merge(text: other))
        found = Candle::GazetteerEntityRecognizer.new("LOC", [other, "málaga"]).recognize(other)
        expect(found.size).to eq(2)
        expect(found).to all(satisfy { |it| other[it[:start]...it[:end]] == it[:text] }) unless name == "UTF-16"
      end
    end

    it "refuses bytes that are not text, and keeps a NUL" do
      expect { endless.generate("\xE6\xAD") }.to raise_error(ArgumentError, "the prompt is not valid UTF-8")
      expect { real(:embedder).embed_batch(["a", "\xFF".b]) }.to raise_error(ArgumentError, /texts\[1\]/)
      expect(endless.tokenizer.encode("a\0b", add_special_tokens: false)).to eq([97, 0, 98])
    end
  end
end
