#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <functional>

#include "support/errors.h"
#include "text/template/template.h"

namespace rushlight {
namespace {

using testing::HasSubstr;

// The error, if any, from parsing and rendering on a thread with a 512 KiB stack.
std::string error_from(const std::string& source) {
  std::string message;
  std::function<void()> work = [&] { message = error_of([&] { Template(source).render({}); }); };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 512 << 10);
  const auto run = [](void* task) -> void* {
    (*static_cast<std::function<void()>*>(task))();
    return nullptr;
  };
  pthread_t thread{};
  EXPECT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return message;
}

std::string repeat(const std::string& piece, int count) {
  std::string repeated;
  while (count-- > 0) repeated += piece;
  return repeated;
}

// Sets n.x to `first`, and then `count` times to `next`.
std::string iterate(const std::string& first, const std::string& next, int count) {
  return "{% set n = namespace(x=" + first + ") %}{% for i in range(" + std::to_string(count) +
         ") %}{% set n.x = " + next + " %}{% endfor %}";
}

TEST(TemplateErrors, GiveTheLineAndColumn) {
  EXPECT_EQ(error_from("a\r\né {{ 1 + }}"),
            "chat template, line 2, column 10: expected an expression, found '}}'");
  EXPECT_EQ(error_from("\n\n {{ 'a }}"), "chat template, line 3, column 5: this string is never closed");
  EXPECT_EQ(
      error_from("{% if a %}\nb"),
      "chat template, line 2, column 2: expected a known tag or 'endif', found the end of the template");
  EXPECT_EQ(error_from("{% include 'a' %}"),
            "chat template, line 1, column 4: expected a known tag, found 'include'");
  EXPECT_EQ(error_from("{{ 1 | nope }}"),
            "chat template, line 1, column 8: no filter or test is named 'nope'");
  EXPECT_EQ(error_from("{{ a.b }}"), "chat template, line 1, column 6: 'a' is undefined");
  EXPECT_EQ(error_from("{% macro m(x) %}\n{{ x + 1 }}{% endmacro %}\n{{ m('') }}"),
            "chat template, line 2, column 6: cannot compute str + int");
  EXPECT_EQ(error_from("{{ raise_exception('No {system}') }}"),
            "chat template, line 1, column 4: No {system}");
}

TEST(TemplateErrors, TextMustBeUtf8) {
  EXPECT_THAT(error_from("a\xFF"), HasSubstr("not UTF-8"));
  EXPECT_THAT(error_of([] { Template("").render({{"x", "\xE6\xAD"}}); }), HasSubstr("not UTF-8"));
}

TEST(TemplateLimits, Source) {
  EXPECT_EQ(error_from(std::string(512 << 10, 'a')), "(no error)");
  EXPECT_THAT(error_from(std::string((512 << 10) + 1, 'a')), HasSubstr("the limit is 524288"));
}

TEST(TemplateLimits, Steps) {
  const std::string doubled = iterate("[]", "[n.x, n.x]", 99) + "{% set b, a = a, n.x %}";
  for (const std::string& source : {
           "{% set r = range(99999) %}" + repeat("{% for i in r %}", 3) + repeat("{% endfor %}", 3),
           repeat(doubled, 2) + "{{ a == b }}",
           iterate("'a' * 99999", "n.x[1:] ~ 'a'", 99999),
           std::string("{{ ('a' * 99999 ~ 'b') in 'a' * 999999 }}"),
       }) {
    EXPECT_THAT(error_from(source), HasSubstr("more than 100000000 steps")) << source;
  }
}

TEST(TemplateLimits, Memory) {
  EXPECT_THAT(error_from(iterate("'a'", "n.x ~ n.x", 99)), HasSubstr("a text of more than 64 MiB"));
  EXPECT_THAT(error_from("{{ 'a' * 9999 * 10 ** 30 }}"), HasSubstr("a text of more than 64 MiB"));
  EXPECT_THAT(error_from(iterate("[1]", "n.x + n.x", 99)), HasSubstr("more than 256 MiB"));
  EXPECT_THAT(error_from("{% macro m(s) %}{{ s }}{{ m(s) }}{% endmacro %}{{ m('a' * 9999 * 999) }}"),
              HasSubstr("more than 256 MiB"));
  EXPECT_THAT(error_from("{{ 9 ** (9 ** 9) }}"), HasSubstr("more than 128 bits"));
}

TEST(TemplateLimits, Stack) {
  for (const std::string& source : {
           "{{ " + repeat("(", 50000) + " }}",
           "{{ " + repeat("not ", 50000) + "1 }}",
           "{{ " + repeat("-", 50000) + "1 }}",
           "{{ 1" + repeat("+1", 50000) + " }}",
           "{{ 1" + repeat("|abs", 50000) + " }}",
           "{{ '" + repeat("{0:", 50000) + "'.format(1) }}",
           repeat("{% if 1 %}", 20000),
           "{% if 0 %}" + repeat("{% elif 0 %}", 20000),
           std::string("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"),
           std::string("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}"),
       }) {
    EXPECT_THAT(error_from(source), HasSubstr("too deeply")) << source.substr(0, 40);
  }
}

TEST(TemplateLimits, DepthOfValues) {
  for (const char* wrapped :
       {"[n.x]", "{1: n.x}", "n.x | select", "[n.x].count", "cycler(n.x).next", "joiner(n.x)",
        "[] | map('default', n.x)", "[] | map(attribute='a', default=n.x)"}) {
    EXPECT_THAT(error_from(iterate("[1]", wrapped, 99999)), HasSubstr("nests more than 128 deep")) << wrapped;
  }
  // The deepest value is freed at the deepest point of the stack.
  EXPECT_THAT(error_from("{% macro m() %}" + iterate("[1]", "{1: n.x}", 127) +
                         "{% set n.x = 0 %}{{ m() }}{% endmacro %}{{ m() }}"),
              HasSubstr("too deeply"));
}

TEST(TemplateLimits, NamespacesMayFormChainsAndCycles) {
  EXPECT_EQ(error_from(iterate("1", "namespace(x=[n.x])", 99999)), "(no error)");
  EXPECT_EQ(error_from(iterate("1", "[n]", 1) + "{{ n.x }}{{ n.x == [n] }}"), "(no error)");
}

TEST(TemplateLimits, MacrosAndLoopsEndWithTheirBlocks) {
  EXPECT_THAT(error_from(iterate("1", "loop", 1) + "{{ n.x.last }}"), HasSubstr("after its loop has ended"));
  EXPECT_THAT(error_from("{% set n = namespace() %}{% with %}{% macro m() %}{% endmacro %}{% set n.m = m "
                         "%}{% endwith %}{{ n.m() }}"),
              HasSubstr("after the block that defined it has ended"));
}

}  // namespace
}  // namespace rushlight
