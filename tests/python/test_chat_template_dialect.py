"""The language, piece by piece and at random, against Jinja2 as `transformers` sets it up."""

import copy
import math
import random
import re
import struct

import pytest
from transformers.utils.chat_template_utils import _compile_jinja_template as reference

import rushlight as rl

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")

VARIABLES = {
    "s": " Größe, 日本 it's\u3000",
    "n": 7,
    "f": -2.5,
    "yes": True,
    "null": None,
    "xs": [3, 1, 2, 1],
    "words": ["b", "A", "a", ""],
    "d": {"b": 1, "A": [1.0, None], "items": "x", "pop": 2},
    "people": [
        {"name": "Zoë", "age": 30, "pets": ["cat"]},
        {"name": "al", "age": 4},
        {"name": "Bo", "age": 30},
    ],
}

EXPRESSIONS = r"""
1 + 2 * 3 ** 2 ** 2 - -2 ** 2, 7 // -2, -7 % 3, 7.5 // 2, -7.5 % 2, 1 / 4, 2 ** -1, 2 ** 100, 1 ~ 2 * 3
1_000, 0x1F, 0b11, 0o17, 1e3, 1.5E-7, 1e16, 1e15, -0.0, 0.1 + 0.2, people.0.pets.0
1 < n < 9, 1 < n < 3, n not in xs, not n in xs, [1, 2] < [1, 3], (1,) == [1], 1 == 1.0 == true
0 or '' or null, 1 and 'a', (1 if false), 1 if false else 2 if null else 3
'a' "b" '\n\t\\\'\x41\u00e9\U0001F642\101\q', '}}', {'a': {'b': 1}}, (), (1,), [1, 2,], {1: 2, 1.0: 3}
s, [s, '"', '\'"', '\x00\x7f\xa0\xad\u200b\U000e0001'], d, d.keys(), d.values(), d.items(), range(3)
s[3], s[-3], s[99], s[2:5], s[::-1], s[-4::2], xs[::-2], xs[5:], xs[-9:2], (1, 2, 3)[1:], s | length
d['items'], d.items is callable, d.pop is defined, d['pop'], d.missing, d.get('z'), d.get('z', 1), null.x
s.strip(), s.lstrip(' G'), s.rstrip('\u3000s'), s.upper(), s.lower(), s.title()
s | title, s.strip().capitalize()
'ΟΔΟΣ Σ İ'.lower(), 'ﬁn ǆ ß'.upper(), 'ﬁn ǆ ß'.title(), 'aB'.islower(), 'A1'.isupper()
s.split(), s.split(None, 1), s.rsplit(None, 1), s.split(',')
'aaa'.rsplit('aa'), s.split(sep=' ', maxsplit=2)
'a\r\nb\x0bc\n\n'.splitlines(), 'a\r\nb'.splitlines(true), s.partition('日'), s.rpartition('?')
s.find('本'), s.rfind(' '), s.find(' ', 2, -1), s.index('e'), s.count(' '), s.count(''), s.find('', 99)
s.startswith((' G', 'x')), s.endswith('s', 0, -1), s.removeprefix(' '), s.removesuffix('x'), '-'.join(words)
s.replace(' ', '_', 2), 'ab'.replace('', '-'), 'ab'.replace('', '-', 1), n | replace(7, 8)
'a'.center(4, '*'), 'ab'.center(5), 'é'.ljust(3), 'a'.rjust(2, '0'), '-5'.zfill(4), 'a' | center(6)
'12'.isdigit(), ''.isdigit(), 'é'.isalpha(), 'a1'.isalnum(), ' \n'.isspace(), xs.index(2), xs.count(1)
'%s %r %5d|%-5s|%05.1f %x %e %g %+d %.2s %%' % (s, s, n, 'é', f, 255, f, 1e-5, 3.9, s), '%(b)s' % d
'%s and %s' | format(1, xs), '%(a)03d' | format(a=-4), '%s' % xs, '%s' % missing
'{} {!r} {{}} {x[b]} {p.name}'.format(null, s, x=d, p=people[0]), '{1}{0}'.format(1, 2)
'{:>5}|{:é^6}|{:08.3f}|{:,}|{:+d}|{:.1%}|{:{w}}|{:.2}'.format('a', 1, f, 1234567, 2, 0.25, 3, s, w=4)
d | tojson, d | tojson(indent=2), [[], {}] | tojson(indent=0), d | tojson(indent='\t', sort_keys=true)
[s, '🙂\x7f\x01\b'] | tojson(ensure_ascii=true)
d | tojson(separators=(',', ':')), {1: 2, none: (3,)} | tojson
missing | default('a'), '' | d('a', true), null | default('a'), missing | length, missing | list, missing ~ 1
'12' | int, ' -1_0 ' | int, '2.9' | int, 'x' | int(5), '0x1f' | int(base=16)
f | int, null | int, '1e3' | float
2.5 | round, 2.675 | round(2), 1250 | round(-2), 2.1 | round(0, 'ceil'), f | round(method='floor'), f | abs
'a\n\nb\n' | indent, 'a\n\nb' | indent(2, true, true), 'a\nb' | indent('> ', first=true), s | wordcount
'one two three four' | truncate(12, leeway=0), 'one two three' | truncate(7, true, '…', 0), 'xax' | trim('x')
'<' + '<' | safe + '"', '<a>' | e | e, '<' ~ '<' | safe, ['a' | safe], 'a' | safe is escaped
xs | first, xs | last, [] | first, d | last, s | last, xs | min, words | max, xs | sum, xs | reverse | list
words | sort, words | sort(true, true)
people | sort(attribute='age,name') | join(' ', 'name'), words | unique | list
d | dictsort, {'a': 2, 'b': 1} | dictsort(by='value', reverse=true)
d | items | list, xs | batch(3, 0) | list
people | map(attribute='pets.0', default='-') | list
words | map('replace', 'a', 'z') | list, null | map('upper') | list
people | selectattr('age', '>', 5) | rejectattr('pets') | list
xs | select('odd') | list, words | reject | list
people | sum(attribute='age'), people | min(attribute='name'), [[1], [2]] | sum(start=[]), not ([] | select)
n is odd, n is divisibleby 7, n is not in xs, n is sameas 7, yes is true
1 is true, yes is number, yes is integer
missing is iterable, s is sequence, d is sequence, d.keys() is sequence, null is iterable, 'trim' is filter
range(5, 0, -2) | list, range(0) | list, range(9)[-1], dict(d, z=1)
dict([(1, 2)]), range(*[1, 3]), dict(**d)
strftime_now('%%|%z') ~ strftime_now('%Y-%m-%d %f') | length, strftime_now('')
""".strip().splitlines()

TEMPLATES = [
    "a\r\nb\rc\n\n",
    "{{ 'a\r\nb' }}",
    "  {% if yes %}\n  a\n\t{% endif %}  \n {{ n }} {# c #}\n {# c #}\nb",
    "a \n {%- if yes -%} \n b {{- n -}} \n {#- c -#} c\n  {%+ endif +%}\n d",
    " {% raw %}\n{{ a }} {% if %}\n  {% endraw %}\nb {%- raw -%} c {%- endraw -%} d",
    "{% if null %}a{% elif n > 9 %}b{% elif n: %}c{% else %}d{% endif %}",
    "{% for x in xs %}"
    "{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first, loop.last }}{% endfor %}",
    "{% for x in xs if x < 3 %}{{ loop.length, loop.previtem, loop.nextitem, loop.cycle(1, 2) }}{% endfor %}",
    "{% for x in xs | sort %}{{ loop.changed(x) }}{% endfor %}{% for x in missing %}{% else %}"
    "none{% endfor %}",
    "{% for x in xs %}{% if x == 1 %}{% continue %}{% elif x == 2 %}{% break %}{% endif %}"
    "{{ x }}{% endfor %}",
    "{% for x in xs %}{% break %}{% else %}else{% endfor %}",
    "{% for a, (b, c) in [(1, 'xy')] %}{{ a, b, c }}{% endfor %}{% for c in s %}{{ c }}.{% endfor %}",
    "{% for x in [1, [2, [3]]] recursive %}{{ loop(x) if x is iterable else (x, loop.depth) }}{% endfor %}",
    "{% set g = namespace(on=true) %}{% for x in xs if g.on %}{{ x }}{% set g.on = x > 1 %}{% endfor %}",
    "{% set a = 1 %}{% for x in xs %}{{ a }}{% set a = a + x %}{{ a }}{% endfor %}{{ a }}{{ x }}",
    "{% if yes %}{% set a, b = 1, 2 %}{% endif %}{% with a = b, b = a %}{{ a, b }}{% endwith %}{{ a, b }}",
    "{% set a %} x{% set n = 1 %}{% endset %}{% set b | trim | upper %} y {% endset %}{{ a, b, n }}",
    "{% filter upper | replace('A', '-') %}banana{% endfilter %}",
    "{% generation %}\n{{ n }}{% set n = 1 %}{% endgeneration %}\n{{ n }}",
    "{{ n }}{% macro m(a, b=a, c=n) %}{{ a, b, c }}{% endmacro %}"
    "{{ m() }}{{ m(1, c=2) }}{% set n = 0 %}{{ m(b=1) }}",
    "{% macro m() %}{{ varargs, kwargs, x }}{% endmacro %}{% for x in [1] %}{{ m(1, 2, a=3) }}{% endfor %}",
    "{% macro m(k) %}{{ k }}{{ m(k - 1) if k }}{% endmacro %}{{ m(50) }}",
    "{% macro m(a) %}[{{ caller(a + 1) }}]{% endmacro %}{% call(b) m(1) %}{{ b, n }}{% endcall %}",
    "{% set j = joiner('|') %}{% set c = cycler(1, 2) %}{% for x in xs %}{{ j() }}{{ c.next() }}{% endfor %}",
    "{% set g = xs | select %}{{ g | first }}{{ g | list }}{{ g | list }}",
    "{% if null %}{{ n | unknown }}{% endif %}{{ (n is unknown) if null }}",
    "{{ " + " + ".join(["s"] * 150) + " }}",
]

WRONG = r"""
{{ missing.x }}
{{ missing + 1 }}
{{ missing | tojson }}
{{ s + n }}
{{ n / 0 }}
{{ n in s }}
{{ s < n }}
{{ null[1:] }}
{{ xs.append(1) }}
{{ d.update({}) }}
{{ s.__class__.__name__ }}
{{ xs | select | length }}
{{ d.keys() | tojson }}
{{ d.get('a', default=1) }}
{{ s | trim(1, 2) }}
{{ '%s %s' % n }}
{{ '{} {0}'.format(1) }}
{{ range(100001) }}
{{ namespace(_a=1) }}
{{ raise_exception('no') }}
{{ n | unknown }}
{% for x in [] %}{{ n | unknown }}{% endfor %}
{% for x in null %}{% endfor %}
{% set a, b = xs %}
{% set d.a = 1 %}
{% set true = 1 %}
{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}
{% macro m(a) %}{% endmacro %}{{ m(1, a=2) }}
{% macro m(a=1, b) %}{% endmacro %}
{% break %}
{% include 'other' %}
{% import 'other' as o %}
{% extends 'other' %}
{% if yes %}
{% if yes %}{% endfor %}
{{ }}
{{ (1 }}
{{ 1 2 }}
{{ 'a }}
{{ '\x4' }}
{{ 1 ? 2 }}
{# a
{% raw %}a
""".strip().splitlines()


@pytest.mark.parametrize(
    "source", [f"{{{{ {line} }}}}" for line in EXPRESSIONS] + TEMPLATES, ids=lambda s: s[:50]
)
def test_renders_as_in_jinja(source):
    assert rl.ChatTemplate(source).render(**VARIABLES) == reference(source).render(**VARIABLES)


def render_or_none(engine, source, failure):
    try:
        return engine(source).render(**copy.deepcopy(VARIABLES))  # Jinja's `indent` can change a list.
    except failure:
        return None


@pytest.mark.parametrize("source", WRONG)
def test_fails_as_in_jinja(source):
    assert render_or_none(reference, source, Exception) is None
    with pytest.raises(rl.Error, match=r"line 1, column \d+"):
        rl.ChatTemplate(source).render(**VARIABLES)


def test_floats_keep_their_digits():
    doubles = [x for x in struct.unpack("3000d", random.Random(2).randbytes(24000)) if math.isfinite(x)]
    doubles += [i / 1000 for i in range(-1000, 1000)] + [5e-324, 1.7976931348623157e308]
    source = "{{ xs }}{{ xs | tojson }}"
    assert rl.ChatTemplate(source).render(xs=doubles) == reference(source).render(xs=doubles)


ATOMS = [*VARIABLES, "missing", "0", "1", "-2", "0.5", "false", "''", "' '", "'a'", "'12'", "[]", "(1, 'a')"]
# Each @ is another expression. `yes and` keeps Jinja from folding a constant slice and hiding its errors.
FORMS = """
(@); -@; (not @); @ + @; @ - @; (@ * @); @ / @; @ // @; @ % @; (@ ** 2); @ ~ @; (@ == @); (@ != @)
(@ < @ <= @); (@ >= @); (@ in @); (@ not in @); (@ and @); (@ or @); (@ if @ else @); (@ if @); [@, @]; (@,)
{@: @}; (@)[@]; (@).name; (yes and @)[@:]; (yes and @)[:@]; (yes and @)[@:@:-1]; (@).strip(@); (@).split(@)
(@).rsplit(@, @); (@).replace(@, @); (@).startswith(@); (@).find(@, @); (@).count(@); (@).get(@)
(@).join(@); (@).partition(@); '{}{!r}'.format(@, @); ('%s %5r' % (@, @)); ('%d %.1f' % (@, @))
'{:6}'.format(@); @|abs; @|capitalize; @|default(@); @|default(@, true); @|dictsort; @|first; @|float; @|int
@|indent(@); @|items|list; @|join(@); @|last; @|length; @|list; @|lower; @|map('string')|list
@|map(attribute=@)|list; @|max; @|min; @|reject|list; @|replace(@, @); @|reverse|list; @|round; @|round(1)
@|select('eq', @)|list; @|selectattr('age')|list; @|sort; @|string; @|sum; @|title; @|tojson
@|tojson(indent=1, sort_keys=true); @|trim; @|unique|list; @|upper; @|wordcount; (@ is defined); (@ is none)
(@ is string); (@ is number); (@ is mapping); (@ is iterable); (@ is sequence); (@ is even); (@ is lower)
"""


def random_expression(generator, depth):
    if depth == 0 or generator.random() < 0.25:
        return generator.choice(ATOMS)
    form = generator.choice(re.split("; |\n", FORMS.strip()))
    return re.sub("@", lambda _: random_expression(generator, depth - 1), form)


def random_layout(generator):
    def space():
        return "".join(
            generator.choices([" ", "\t", "\n", "\r\n", "\u00a0", "a", "{ "], k=generator.randint(0, 3))
        )

    def tag(opening, inside, closing):
        before, after = generator.choices(["", "", "-", "+"], k=2)
        return f"{space()}{opening}{before} {inside} {after}{closing}{space()}"

    block = generator.choice([("if yes", "endif"), ("for x in 'ab'", "endfor"), ("raw", "endraw")])
    inner = generator.choice([tag("{{", "n", "}}"), tag("{#", "c", "#}"), ""])
    return tag("{%", block[0], "%}") + inner + tag("{%", block[1], "%}")


@pytest.mark.parametrize("count", [4000, pytest.param(60000, marks=pytest.mark.release)])
def test_random_templates(count):
    generator = random.Random(count)
    sources = [f"{{{{ [{random_expression(generator, generator.randint(1, 3))}] }}}}" for _ in range(count)]
    sources += [random_layout(generator) for _ in range(count // 4)]
    expected = {source: render_or_none(reference, source, Exception) for source in sources}
    assert sum(text is not None for text in expected.values()) > len(expected) / 3
    found = {source: render_or_none(rl.ChatTemplate, source, rl.Error) for source in sources}
    assert [(source, found[source], text) for source, text in expected.items() if found[source] != text] == []
