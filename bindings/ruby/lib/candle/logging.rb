# frozen_string_literal: true

require "logger"
require "time"

# The gem's logger.
module Candle
  # What Candle.configure_logging yields.
  class LoggerConfig
    LEVELS = { "debug" => Logger::DEBUG, "info" => Logger::INFO, "error" => Logger::ERROR,
               "fatal" => Logger::FATAL }.freeze
    FORMATTERS = {
      "simple" => ->(_level, _time, _program, message) { "#{message}\n" },
      "detailed" => ->(level, time, _program, message) { "[#{time.strftime('%F %T')}] #{level}: #{message}\n" },
      "json" => lambda do |level, time, program, message|
        "#{JSON.generate({ timestamp: time.iso8601, level:, message:, program: })}\n"
      end
    }.freeze
    private_constant :LEVELS, :FORMATTERS

    attr_accessor :level, :output, :formatter

    def initialize
      @level = :warn
      @output = $stderr
      @formatter = :simple
    end

    def verbose! = self.level = :debug
    def info! = self.level = :info
    def quiet! = self.level = :warn
    def silent! = self.level = :error
    def log_to_stdout! = self.output = $stdout
    def log_to_file!(path) = self.output = File.path(path)
    def disable! = self.output = File::NULL

    def build_logger
      Logger.new(output,
                 level: level.is_a?(Integer) ? level : LEVELS.fetch(level.to_s.downcase, Logger::WARN),
                 formatter: FORMATTERS.fetch(formatter.to_s, FORMATTERS["simple"]))
    end
  end

  class << self
    attr_writer :logger

    def logger
      @logger || configure_logging { |config| config.verbose! if ENV.key?("CANDLE_VERBOSE") }
    end

    def configure_logging
      config = LoggerConfig.new
      yield config if block_given?
      self.logger = config.build_logger
    end
  end
end
