# frozen_string_literal: true

require "json"
require "candle/core"

require_relative "candle/agent"
require_relative "candle/build_info"
require_relative "candle/device"
require_relative "candle/embedding_model"
require_relative "candle/llm"
require_relative "candle/logging"
require_relative "candle/recognizers"
require_relative "candle/reranker"
require_relative "candle/tensor"
require_relative "candle/tokenizer"
require_relative "candle/vlm"

# Language models inside your own process, with the interface of the red-candle gem. See docs/ruby.md.
module Candle
  private_constant :Core
end

Candle::BuildInfo.display_cuda_info
