# frozen_string_literal: true

module Candle
  class Tensor
    # Where each element of a tensor lies in its storage, which views share.
    class Layout
      attr_reader :shape, :stride, :offset

      def self.dense(shape, offset = 0)
        unless shape.is_a?(Array) && shape.all? { |size| size.is_a?(Integer) && size >= 0 }
          raise Error, "a shape must be an Array of sizes, not #{shape.inspect}"
        end

        new(shape.dup, shape.each_index.map { |axis| shape.drop(axis + 1).reduce(1, :*) }, offset)
      end

      def initialize(shape, stride, offset)
        @shape = shape
        @stride = stride
        @offset = offset
      end

      def count = shape.reduce(1, :*)

      def contiguous?
        shape.zip(stride, Layout.dense(shape).stride).all? { |size, step, dense_step| size <= 1 || step == dense_step }
      end

      def positions
        shape.zip(stride).reduce([offset]) do |starts, (size, step)|
          starts.flat_map { |start| Array.new(size) { |index| start + (index * step) } }
        end
      end

      def read(storage) = (contiguous? && storage[offset, count]) || positions.map { |position| storage[position] }

      # From 0, for a `dim` that may count from the end.
      def axis(dim, rank = shape.size)
        return dim % rank if dim.is_a?(Integer) && dim.between?(-rank, rank - 1)

        raise Error, "dimension #{dim.inspect} is out of range for shape #{shape}"
      end

      def permute(axes) = Layout.new(shape.values_at(*axes), stride.values_at(*axes), offset)

      def narrow(axis, start, length)
        first = start.is_a?(Integer) && start.negative? ? start + shape[axis] : start
        unless [first, length].all? { |number| number.is_a?(Integer) && number >= 0 } && first + length <= shape[axis]
          raise Error, "cannot take #{length.inspect} from #{start.inspect} in dimension #{axis} of shape #{shape}"
        end

        Layout.new(shape.dup.fill(length, axis, 1), stride, offset + (first * stride[axis]))
      end

      def broadcast(target)
        extra = Layout.dense(target).shape.size - shape.size
        unless extra >= 0 && shape.zip(target.drop(extra)).all? { |size, wanted| size == wanted || size == 1 }
          raise Error, "cannot broadcast shape #{shape} to #{target}"
        end

        steps = stride.each_with_index.map { |step, axis| shape[axis] == target[axis + extra] ? step : 0 }
        Layout.new(target.dup, ([0] * extra) + steps, offset)
      end
    end
  end
end
