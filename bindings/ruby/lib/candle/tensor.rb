# frozen_string_literal: true

require_relative "device"
require_relative "dtype"
require_relative "tensor/arithmetic"
require_relative "tensor/layout"
require_relative "tensor/views"

module Candle
  # An immutable array of numbers with a shape. It is plain Ruby, for looking at results: models do not run on it.
  class Tensor
    include Enumerable
    include Views
    include Arithmetic

    F32 = DType._from(:f32)
    private_constant :F32, :Arithmetic, :Layout, :Views

    class << self
      def ones(shape, device: nil) = filled(shape, device) { 1.0 }
      def zeros(shape, device: nil) = filled(shape, device) { 0.0 }
      def rand(shape, device: nil) = filled(shape, device) { Math.ldexp(Random.rand(2**24), -24) }

      def randn(shape, device: nil)
        filled(shape, device) { Math.sqrt(-2 * Math.log(1 - Random.rand)) * Math.cos(2 * Math::PI * Random.rand) }
      end

      # From the engine's float32 bytes, which are unpacked only as they are read.
      def _packed(bytes, shape) = allocate.send(:assign, bytes, Layout.dense(shape), F32)

      private

      def filled(shape, device, &) = new(Array.new(Layout.dense(shape).count, &), device:).reshape(shape)
    end

    attr_reader :dtype

    def initialize(numbers, dtype = nil, device: nil)
      raise TypeError, "a tensor needs a flat Array of numbers" unless numbers.is_a?(Array) && numbers.all?(Numeric)

      Device._from(device)
      dtype = dtype ? DType._from(dtype) : F32
      assign(dtype._round(numbers), Layout.dense([numbers.size]), dtype)
    end

    def device = Device.cpu
    def shape = layout.shape.dup
    def stride = layout.stride.dup
    def rank = layout.shape.size
    def elem_count = layout.count
    def is_contiguous = layout.contiguous?
    def is_fortran_contiguous = layout.permute((0...rank).to_a.reverse).contiguous?

    def values = dtype.integer? ? elements.map(&:to_f) : elements
    def values_f32 = dtype == F32 ? values : raise(Error, "values_f32 needs an F32 tensor, not #{dtype}")
    def item = only_element(Error).to_f
    def to_f = only_element(ArgumentError).to_f
    def to_i = only_element(ArgumentError).to_i

    # Arrays within Arrays, such as one vector for each text of a batch.
    def nested_values = rank > 1 ? map(&:nested_values) : values

    def each(&)
      return enum_for(:each) { shape.first || 1 } unless block_given?

      rank > 1 ? shape.first.times { |index| yield get(index) } : values.each(&)
      self
    end

    def contiguous = is_contiguous ? self : copy
    def copy = build(elements, shape)
    def detach = self
    def to_dtype(dtype) = build(elements, shape, DType._from(dtype))
    def to_device(device) = tap { Device._from(device) }

    def ==(other) = other.is_a?(Tensor) && shape == other.shape && dtype == other.dtype && elements == other.elements

    def inspect = "#<Candle::Tensor shape=#{shape.join('x')} dtype=#{dtype} device=#{device} elements=#{elem_count}>"
    def to_s = "#{brackets(1)}\nTensor[#{shape}, #{dtype.to_sym}]"

    protected

    attr_reader :layout

    def assign(storage, layout, dtype)
      @storage = storage
      @layout = layout
      @dtype = dtype
      self
    end

    # A new Array, in row-major order.
    def elements
      return layout.read(@storage) unless @storage.is_a?(String)
      return @storage.byteslice(4 * layout.offset, 4 * elem_count).unpack("f*") if is_contiguous && elem_count.positive?

      layout.positions.map { |position| @storage.unpack1("f", offset: 4 * position) }
    end

    def brackets(depth)
      return "[#{map { |row| row.brackets(depth + 1) }.join(",\n#{' ' * depth}")}]" if rank > 1

      numbers = elements.map { |number| dtype.integer? ? number : format("%.4f", number).delete_suffix("0000") }
      "[#{numbers.join(', ')}]"
    end

    private

    def view(layout) = Tensor.allocate.assign(@storage, layout, dtype)

    def build(numbers, shape, dtype = self.dtype)
      Tensor.allocate.assign(dtype._round(numbers), Layout.dense(shape), dtype)
    end

    def only_element(error)
      rank.zero? ? elements.first : raise(error, "only a tensor of rank 0 is a number; this has shape #{shape}")
    end
  end
end
