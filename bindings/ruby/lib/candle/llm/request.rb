# frozen_string_literal: true

require "io/wait"
require_relative "../reply"

module Candle
  class LLM
    # One run of the model. The engine works on its own threads, and all the waiting is Ruby's own, so that
    # interrupts and fiber schedulers treat it as they do a socket.
    class Request
      # `input` is a Conversation or a raw prompt.
      def initialize(model, input, options)
        @model = model
        @input = input
        @options = Values.generate(options)
      end

      # Returns the Reply, and yields each Delta if there is a block. Leaving early stops the generation.
      def run(&)
        @stream = engine { Core::Stream.create }
        @doorbell = IO.for_fd(@stream.fileno, autoclose: false)
        engine { start }
        each_delta(&) if block_given?
        Reply._from(read(:ring_on_end, :finish))
      ensure
        @stream&.close
      end

      private

      def start
        return @stream.complete(@model, @input, @options) if @input.is_a?(String)

        @stream.chat(@model, @input.json, @input.image_paths, @options)
      end

      def each_delta
        while (fields = read(:ring_on_delta, :next))
          yield Delta._from(fields)
        end
      end

      def read(event, reader)
        engine { @stream.public_send(event) }
        @doorbell.wait_readable until @stream.rang?
        document = engine { @stream.public_send(reader) }
        document && JSON.parse(document, symbolize_names: true)
      end

      def engine(&) = Values.failing("Generation failed", &)
    end
  end
end
