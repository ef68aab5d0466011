# frozen_string_literal: true

module Candle
  class Tensor
    # Each result is worked out in double precision, or exactly for integers, and then rounded to its type.
    module Arithmetic
      def sin = map_floats { |x| Math.sin(x) }
      def cos = map_floats { |x| Math.cos(x) }
      def exp = map_floats { |x| Math.exp(x) }
      def log = map_floats { |x| x.negative? ? Float::NAN : Math.log(x) }
      def sqrt = map_floats { |x| x.negative? ? Float::NAN : Math.sqrt(x) }
      def recip = map_floats { |x| 1 / x }
      def sqr = self * self
      def powf(power) = map_floats { |x| (x**power.to_f).then { |result| result.real? ? result : Float::NAN } }

      def +(other) = combine(other, &:+)
      def -(other) = combine(other, &:-)
      def *(other) = combine(other, &:*)
      def /(other) = other.is_a?(Numeric) ? build(elements.map { |x| divide(x, other) }, shape) : broadcast_div(other)

      def broadcast_add(other) = broadcast(other, &:+)
      def broadcast_sub(other) = broadcast(other, &:-)
      def broadcast_mul(other) = broadcast(other, &:*)
      def broadcast_div(other) = broadcast(other) { |x, y| divide(x, y) }

      def where_cond(on_true, on_false)
        require_alike(on_true, on_false)
        raise Error, "the condition has shape #{shape}, and the values #{on_true.shape}" if shape != on_true.shape

        chosen = elements.zip(on_true.elements, on_false.elements).map { |test, yes, no| test.zero? ? no : yes }
        build(chosen, shape, on_true.dtype)
      end

      def matmul(other)
        require_tensor(other, dtype)
        *batch, rows, inner = shape
        unless rank > 1 && other.shape[..-2] == [*batch, inner]
          raise Error, "cannot multiply matrices of shapes #{shape} and #{other.shape}"
        end

        build(products(other), [*batch, rows, other.shape.last])
      end

      def sum(axis = nil) = fold(axis || 0, &:sum).squeeze(axis || 0)
      def mean(axis = nil) = fold(axis || 0) { |line| divide(line.sum, line.size) }.squeeze(axis || 0)
      def sum_all = flatten_all.sum
      def mean_all = flatten_all.mean
      def max_keepdim(dim) = fold(dim) { |line| line[extreme(line, :>)] }
      def min_keepdim(dim) = fold(dim) { |line| line[extreme(line, :<)] }
      def argmax_keepdim(dim) = fold(dim, DType._from(:u32)) { |line| extreme(line, :>) }
      def argmin_keepdim(dim) = fold(dim, DType._from(:u32)) { |line| extreme(line, :<) }

      protected

      def products(other)
        return zip(other).flat_map { |left, right| left.products(right) } if rank > 2

        lines(1).product(other.lines(0)).map { |row, column| row.zip(column).sum { |x, y| x * y } }
      end

      # The elements along one axis, for each position in the others.
      def lines(axis)
        turned = view(layout.permute([*other_axes(axis), axis])).elements
        Array.new(layout.permute(other_axes(axis)).count) { turned.shift(shape[axis]) }
      end

      private

      def map_floats(&)
        raise Error, "this operation needs a floating-point tensor, not #{dtype}" if dtype.integer?

        build(elements.map(&), shape)
      end

      def combine(other, &)
        require_alike(self, other)
        build(elements.zip(other.elements).map { |pair| pair.reduce(&) }, shape)
      end

      def broadcast(other, &)
        require_tensor(other, dtype)
        both = Array.new([rank, other.rank].max) do |back|
          [shape[-1 - back], other.shape[-1 - back]].find { |size| size && size != 1 } || 1
        end
        broadcast_as(both.reverse).send(:combine, other.broadcast_as(both.reverse), &)
      end

      def fold(dim, dtype = self.dtype, &)
        axis = layout.axis(dim)
        build(lines(axis).map(&), shape.fill(1, axis, 1), dtype)
      end

      def divide(dividend, divisor)
        return dividend / divisor.to_f unless dtype.integer?

        divisor.zero? ? raise(Error, "cannot divide integers by zero") : dividend.quo(divisor)
      end

      # The index of the first element that no other beats.
      def extreme(line, beats)
        line.each_index.reduce { |best, index| line[index].public_send(beats, line[best]) ? index : best } or
          raise Error, "an empty dimension has no largest or smallest element"
      end

      def require_tensor(other, dtype = nil)
        raise TypeError, "expected a Candle::Tensor, not #{other.class}" unless other.is_a?(Tensor)
        raise Error, "the dtypes differ: #{dtype} and #{other.dtype}" if dtype && dtype != other.dtype
      end

      def require_alike(left, right)
        require_tensor(left)
        require_tensor(right, left.dtype)
        raise Error, "the shapes differ: #{left.shape} and #{right.shape}" unless left.shape == right.shape
      end
    end
  end
end
