# frozen_string_literal: true

RSpec.describe Candle do
  it "F1 loads under each of its names, and writes nothing" do
    environment = { "HOME" => scratch.to_s, "HF_HOME" => scratch.join("hf").to_s }
    version = Gem::Specification.load("#{Helpers::ROOT}/rushlight.gemspec").version.to_s
    %w[candle red-candle rushlight].each do |name|
      expect(ruby("require ARGV[0]; print Candle::VERSION", name, environment:)).to eq(version)
    end
    expect(scratch.children).to be_empty
  end

  it "says what is built in" do
    absent = %w[cuda metal mkl accelerate cudnn].to_h { |name| ["#{name}_available", false] }
    expect(Candle.build_info).to eq("default_device" => "cpu", **absent)
    expect(Candle::BuildInfo.summary).to eq(**Candle.build_info.transform_keys(&:to_sym), available_backends: ["CPU"])
    expect(%i[cuda_is_available has_accelerate has_mkl].map { |name| Candle::Utils.send(name) }).to all(be(false))
    with_environment("RUSHLIGHT_THREADS" => "3") { expect(Candle::Utils.get_num_threads).to eq(3) }
    with_environment("RUSHLIGHT_THREADS" => nil) { expect(Candle::Utils.get_num_threads).to be_positive }
  end

  it "warns of a CUDA that it cannot use" do
    with_environment("CUDA_PATH" => scratch.to_s) { Candle::BuildInfo.display_cuda_info }
    expect(log.string).to start_with("CUDA is installed")
  end

  describe Candle::Device do
    it "is the CPU" do
      expect([described_class.best, described_class.default]).to all(eq(described_class.cpu))
      expect([described_class.cpu.to_s, described_class.cpu.inspect, *described_class.available_devices])
        .to eq(["cpu"] * 3)
      expect(Candle::DeviceUtils.best_device).to eq(described_class.best)
      expect(log.string).to include("deprecated")
    end

    it "refuses what is not built in" do
      expect { described_class.cuda }.to raise_error(RuntimeError, /\AFailed to create/)
      expect { described_class.metal }.to raise_error(RuntimeError, /\AFailed to create/)
      expect { Candle::LLM.from_pretrained(scratch, device: "gpu") }.to raise_error(ArgumentError, /"gpu"/)
    end

    it("F32 is unequal to other classes") { expect(described_class.cpu).not_to eq("cpu") }
  end

  describe "logging" do
    def logged(formatter)
      Candle.configure_logging do |config|
        config.output = log
        config.formatter = formatter
      end.warn("größe")
      log.string
    end

    def level_of(level) = Candle.configure_logging { |config| config.level = level }.level

    it "warns by default, and says everything with CANDLE_VERBOSE" do
      script = 'require "candle"; print Candle.logger.level'
      levels = [nil, "1"].map { |value| ruby(script, environment: { "CANDLE_VERBOSE" => value }).to_i }
      expect(levels).to eq([Logger::WARN, Logger::DEBUG])
      expect { Candle.configure_logging.warn("bare") }.to output("bare\n").to_stderr
    end

    it "takes levels by name and by shortcut" do
      expect([:debug, "INFO", :warning, "error", :fatal, :loud].map { |name| level_of(name) }).to eq([0, 1, 2, 3, 4, 2])
      expect(%i[verbose! info! quiet! silent!].map { |name| Candle.configure_logging(&name).level }).to eq([0, 1, 2, 3])
    end

    it("F33 takes an Integer level") { expect(level_of(Logger::DEBUG)).to eq(Logger::DEBUG) }

    it "writes where it is told to" do
      expect { Candle.configure_logging(&:log_to_stdout!).warn("out") }.to output("out\n").to_stdout
      expect { Candle.configure_logging(&:disable!).fatal("gone") }.not_to output.to_stderr_from_any_process
      Candle.configure_logging { |config| config.log_to_file!(scratch / "log") }.warn("kept")
      expect(scratch.join("log").read).to end_with("kept\n")
    end

    it("prints the message alone for an unknown formatter") { expect(logged(:other)).to eq("größe\n") }
    it("prints details") { expect(logged(:detailed)).to match(/\A\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\] WARN: größe\n\z/) }

    it "prints JSON" do
      expect(JSON.parse(logged(:json)))
        .to match("timestamp" => /\A\d{4}-\d\d-\d\dT/, "level" => "WARN", "message" => "größe", "program" => nil)
    end
  end
end
