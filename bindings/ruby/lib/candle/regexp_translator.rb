# frozen_string_literal: true

require "strscan"
require_relative "values"

module Candle
  # Rewrites a Regexp with no flags and no named classes, since those mean other things to the engine.
  # Ruby itself says which characters each class holds.
  class RegexpTranslator
    FLAGS = { "i" => Regexp::IGNORECASE, "m" => Regexp::MULTILINE, "x" => Regexp::EXTENDED }.freeze
    ANCHORS = { "\\A" => "^", "^" => "^", "\\z" => "$", "\\Z" => "$", "$" => "$" }.freeze
    BRACKETS = /(?<set>\[\^?\]?(?:\\.|\g<set>|[^\[\]\\])*\])/m
    ESCAPE = /\\(?:[pP]\{[^}]*\}|x\h{1,2}|0[0-7]{0,2}|c.|.)/m
    LAST = 0x10FFFF
    # `ends` closes a group, and whichever groups a bare (?i) has opened within it.
    Group = Struct.new(:flags, :ends)

    def self.translate(regexp) = new(regexp).translate

    def initialize(regexp)
      @scanner = StringScanner.new(Values.text(regexp.source, "the pattern"))
      @groups = [Group.new(regexp.options & FLAGS.values.sum, +"")]
    end

    def translate
      result = +""
      result << (ignored || grouping || operator || characters) until @scanner.eos?
      result << @groups.last.ends
    end

    private

    def flag?(letter) = @groups.last.flags.anybits?(FLAGS[letter])

    def ignored
      "" if @scanner.skip(/\(\?#[^)]*\)/) || (flag?("x") && @scanner.skip(/[ \t\n\r\f]+|#.*/))
    end

    def grouping
      return @groups.pop.ends if @scanner.skip(/\)/)
      return unless @scanner.skip(/\((?:\?([imx]*)(?:-([imx]*))?([:)])|\?<\w+>|\?'\w+'|(?!\?))/)

      on, off = [1, 2].map { |index| @scanner[index].to_s.chars.uniq.sum(&FLAGS) }
      flags = (@groups.last.flags | on) & ~off
      @groups << Group.new(flags, @scanner[3] == ")" ? ")#{@groups.pop.ends}" : +")")
      "(?:"
    end

    def operator
      raise Error, "#{@scanner.matched} is not supported" if @scanner.scan(/\(\?<?.|\\[bBGKRXkg1-9]|[*+?]\+/)

      ANCHORS[@scanner.scan(/\\[AzZ]|[$^]/)] || @scanner.scan(/[|*+?]|\{(?:\d+,?\d*|,\d+)\}/)&.sub("{,", "{0,")
    end

    def characters
      if @scanner.scan(/\\u(?:\h{4}|\{[\h\s]*\})/)
        @scanner.matched.scan(/\h+/).map { |digits| literal([digits.hex].pack("U")) }.join
      elsif @scanner.scan(BRACKETS) || @scanner.scan(ESCAPE) || @scanner.scan(/\./)
        set(ranges(@scanner.matched))
      else
        literal(@scanner.getch)
      end
    end

    def literal(character)
      cases = flag?("i") ? [character.downcase, character.upcase].grep(/\A#{Regexp.escape(character)}\z/i) : []
      set([character, *cases].uniq.select { |form| form.size == 1 }.map { |form| [form.ord, form.ord] })
    end

    # The first and last code point of each run that a class matches. Most classes treat all that lies past
    # ASCII alike, and then one character stands for it.
    def ranges(source)
      simple = source.ascii_only? && !source.match?(/\[:|\\[pPux0-9]/)
      codes = simple ? [*0..0x80] : [*0..0xD7FF, *0xE000..LAST]
      runs = Regexp.new("(?:#{source}){1,1000}", @groups.last.flags & ~Regexp::EXTENDED)
      found = codes.pack("U*").scan(runs).map { |run| [run.ord, simple && run[-1].ord == 0x80 ? LAST : run[-1].ord] }
      found.slice_when { |(_, last), (first, _)| first > last + 1 }.map { |joined| joined.flatten.minmax }
    rescue RegexpError => e
      raise Error, e.message
    end

    def set(ranges)
      raise Error, "#{@scanner.matched} matches no character" if ranges.empty?

      "[#{ranges.map { |range| range.uniq.map { |code| spell(code) }.join('-') }.join}]"
    end

    def spell(code) = code < 0x80 ? format("\\x%02X", code) : [code].pack("U")
  end
  private_constant :RegexpTranslator
end
