# frozen_string_literal: true

# What this build can use.
module Candle
  def self.build_info
    features = %w[cuda metal mkl accelerate cudnn].to_h do |name|
      ["#{name}_available", BuildInfo.public_send("#{name}_available?")]
    end
    { "default_device" => Device.default.to_s, **features }
  end

  # The kernels are Rushlight's own, so no vendor's library is ever in use.
  module BuildInfo
    BACKENDS = { "metal" => "Metal", "cuda" => "CUDA", "cpu" => "CPU" }.freeze
    private_constant :BACKENDS

    class << self
      def cuda_available? = Device.available_devices.include?("cuda")
      def metal_available? = Device.available_devices.include?("metal")
      def mkl_available? = false
      def accelerate_available? = false
      def cudnn_available? = false

      def summary
        backends = BACKENDS.filter_map { |device, name| name if Device.available_devices.include?(device) }
        Candle.build_info.transform_keys(&:to_sym).merge(available_backends: backends)
      end

      def display_cuda_info
        folders = [*ENV.values_at("CUDA_ROOT", "CUDA_PATH").compact, "/usr/local/cuda", "/opt/cuda"]
        return if cuda_available? || folders.none? { |folder| File.directory?(folder) }

        Candle.logger.warn("CUDA is installed, but Rushlight lacks its CUDA module or a working GPU")
      end
    end
  end

  # The same facts under other names.
  module Utils
    class << self
      def cuda_is_available = BuildInfo.cuda_available?
      def has_accelerate = BuildInfo.accelerate_available?
      def has_mkl = BuildInfo.mkl_available?

      # What a model uses unless it is loaded with `threads:`.
      def get_num_threads = Integer(ENV.fetch("RUSHLIGHT_THREADS", ""), 10, exception: false) || Core::Host.usable_cores
    end
  end
end
