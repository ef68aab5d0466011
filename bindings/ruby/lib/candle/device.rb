# frozen_string_literal: true

module Candle
  # Where a model runs.
  class Device
    NAMES = %w[cpu cuda metal].freeze
    private_constant :NAMES

    class << self
      def available_devices = (@available_devices ||= Core::Host.has_gpu ? %w[cpu cuda] : %w[cpu]).dup
      def cpu = _from("cpu")
      def cuda = _from("cuda")
      def metal = _from("metal")
      def best = _from(available_devices.last)
      alias default best

      # What a `device:` argument means.
      def _from(given)
        return best if given.nil?

        name = given.to_s
        raise ArgumentError, "device must be cpu, cuda or metal, not #{given.inspect}" unless NAMES.include?(name)
        raise Error, "Failed to create the #{name} device: it is not available" unless available_devices.include?(name)

        new(name)
      end

      private :new
    end

    def initialize(name)
      @name = -name
      freeze
    end

    def to_s = +@name
    alias inspect to_s

    def ==(other) = other.is_a?(Device) && to_s == other.to_s
    alias eql? ==

    def hash = [Device, @name].hash
  end

  # Deprecated.
  module DeviceUtils
    def self.best_device
      Candle.logger.warn("[DEPRECATED] DeviceUtils.best_device is deprecated; use Device.best")
      Device.best
    end
  end
end
