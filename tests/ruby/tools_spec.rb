# frozen_string_literal: true

RSpec.describe "Tools" do
  let(:parameters) { { type: "object", properties: { city: { enum: %w[Oslo Rome] } }, required: ["city"] } }
  let(:weather) { tool { |arguments| { sky: "rain in #{arguments.delete('city')}" } } }
  let(:oslo) { Candle::ToolCall.new(name: "weather", arguments: { "city" => "Oslo" }) }
  let(:call) { ["<tool_call>", %(\n{"name": "weather", "arguments": {"city": "), "Oslo", %("}}\n), "</tool_call>"] }
  let(:llm) { scripted(*call, answer: ["It rains."]) }

  def tool(&) = Candle::Tool.new(name: "weather", description: "Looks outside", parameters:, &)

  describe Candle::Tool do
    it "has a definition and runs its block" do
      function = { "name" => "weather", "description" => "Looks outside", "parameters" => parameters }
      expect(weather.to_tool_definition).to eq("type" => "function", "function" => function)
      expect(weather.call("city" => "Rome")).to eq(sky: "rain in Rome")
    end
  end

  describe Candle::ToolCallParser do
    def block(json) = "<tool_call>\n#{json}\n</tool_call>"

    it "finds calls, and skips those that are broken, unlisted or repeated" do
      text = [" Well. ", call.join, call.join, block("{"), block("{}"), block('{"name": "other"}')].join
      expect(described_class.parse(text, available_tools: [weather]))
        .to have_attributes(text_response: "Well.", tool_calls: [oslo], has_tool_calls?: true)
      expect(described_class.parse(text).tool_calls.last).to have_attributes(name: "other", arguments: {})
    end

    it "takes another pattern, and parameters for arguments" do
      expect(described_class.new(pattern: /<(.*?)>/).parse('<{"name": "weather", "parameters": {"city": "Oslo"}}>'))
        .to have_attributes(text_response: nil, tool_calls: [oslo])
    end

    it "F18 skips calls in reasoning, and blocks that are not objects" do
      ["<think>#{call.join}</think>", "#{call.join}</think>", "<think>#{call.join}"].each do |thought|
        expect(described_class.parse(thought)).to have_attributes(text_response: thought, tool_calls: [])
      end
      expect(described_class.parse("<think>a</think>#{block('[1]')}#{call.join}"))
        .to have_attributes(text_response: "<think>a</think>", tool_calls: [oslo])
    end
  end

  describe "LLM#chat_with_tools" do
    it "returns the calls, and runs them when asked to" do
      messages = user("Weather?").each(&:freeze).freeze
      expect(llm.chat_with_tools(messages, tools: [weather]))
        .to have_attributes(tool_calls: [oslo], tool_results: [], text_response: nil, raw_response: call.join)
      expect(llm.chat_with_tools(messages, tools: [tool { 7 }], execute: true))
        .to have_attributes(tool_results: [{ tool_call: oslo, result: 7, error: nil }], success?: true)
    end

    it "returns the text when there are no calls" do
      expect(scripted("No need.").chat_with_tools(user("Hi"), tools: [weather]))
        .to have_attributes(text_response: "No need.", raw_response: "No need.", has_tool_calls?: false)
    end

    it "takes a tool with no parameters" do
      clock = Candle::Tool.new(name: "weather", description: "")
      llm = scripted("<tool_call>", %(\n{"name": "weather", "arguments": {}}\n), "</tool_call>")
      expect(llm.chat_with_tools(user("?"), tools: [clock]).tool_calls.map(&:arguments)).to eq([{}])
    end

    it "F18 holds arguments to the schema" do
      wavering = { call[1] => { "Mars" => 40, "Oslo" => 30 }, "Mars" => { call[3] => 40 } }
      expect(scripted(*call, logits: wavering).chat_with_tools(user("?"), tools: [weather]).tool_calls).to eq([oslo])
    end

    it "F18 ignores calls in reasoning" do
      turn = scripted("<think>", *call, "</think>", "No.").chat_with_tools(user("?"), tools: [weather], execute: true)
      expect(turn).to have_attributes(tool_calls: [], tool_results: [], text_response: end_with("No."))
    end

    it "F18 uses the model's own format" do
      mistral = "[TOOL_CALLS]{{ call.function.name }}[ARGS]{{ call.function.arguments | tojson }}"
      template = ScriptedModel::TEMPLATE.sub(%r{<tool_call>.*</tool_call>}, mistral)
      script = ScriptedModel.new("[TOOL_CALLS]", "weather[ARGS]", '{"city": "Oslo"}', answer: ["It rains."])
      agent = Candle::Agent.new(Candle::LLM.from_pretrained(script.folder, chat_template: template), tools: [weather])
      expect(agent.run("?")).to have_attributes(response: "It rains.", tool_calls_made: 1)
    end

    it "F19 rescues only a StandardError" do
      turn = llm.chat_with_tools(user("?"), tools: [tool { raise "no window" }], execute: true)
      expect(turn)
        .to have_attributes(tool_results: [{ tool_call: oslo, result: nil, error: "no window" }], success?: false)
      [Interrupt, SystemExit].each do |type|
        expect { llm.chat_with_tools(user("?"), tools: [tool { raise type }], execute: true) }.to raise_error(type)
      end
    end

    it "F19 reports a call of an unknown tool, which only a reply from elsewhere can make" do
      replies = [[Candle::ToolCall.new(name: "fly", arguments: {})], []].map do |tool_calls|
        Candle::Reply.new(text: "No.", reasoning: "", raw_text: +"No.", tool_calls:)
      end
      allow(llm).to receive(:reply).and_return(*replies)
      result = Candle::Agent.new(llm, tools: [weather]).run("?")
      expect([result.messages.last[:content], result.response]).to eq(["[fly] Error: Unknown tool: fly", "No."])
    end
  end

  describe Candle::Agent do
    it "runs tools until the model answers" do
      messages = [{ role: "system", content: "Help." }, *user("Weather?"), { role: "assistant", content: call.join },
                  { role: "tool", content: '[weather] {"sky":"rain in Oslo"}' }]
      expect(described_class.new(llm, tools: [weather], system_prompt: "Help.").run("Weather?", config: greedy))
        .to have_attributes(response: "It rains.", messages:, iterations: 2, tool_calls_made: 1)
    end

    it "goes on after a tool's error" do
      result = described_class.new(llm, tools: [tool { raise "no window" }]).run("?")
      expect([result.messages.last[:content], result.response]).to eq(["[weather] Error: no window", "It rains."])
    end

    it "runs the last turn's tools, and then gives up" do
      runs = 0
      agent = described_class.new(llm, tools: [tool { runs += 1 }], max_iterations: 1)
      expect { agent.run("?") }.to raise_error(Candle::AgentMaxIterationsError, /\(1\)/).and change { runs }.to(1)
    end

    it "F20 never takes a turn with calls as the answer" do
      talker = scripted("Let me think aloud. " * 5, *call, answer: ["It rains."])
      expect(described_class.new(talker, tools: [weather]).run("?"))
        .to have_attributes(response: "It rains.", tool_calls_made: 1)
    end
  end
end
