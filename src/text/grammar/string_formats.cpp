#include "text/grammar/string_formats.h"

#include <map>

#include "base/error.h"

namespace rushlight::grammar {
namespace {

// RFC 3339, less the year 0 and leap seconds, which most parsers refuse.
std::string date() {
  const std::string year = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])";
  const std::string fourth = "(0[48]|[2468][048]|[13579][26])";
  const std::string day =
      "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
  return fmt::format("({0}-{1}|([0-9][0-9]{2}|{2}00)-02-29)", year, day, fourth);
}

constexpr std::string_view kHourAndMinute = "([01][0-9]|2[0-3]):[0-5][0-9]";

std::string local_time() { return fmt::format(R"({}:[0-5][0-9](\.[0-9]{{1,12}})?)", kHourAndMinute); }

std::string time() { return fmt::format("{}([Zz]|[+-]{})", local_time(), kHourAndMinute); }

// RFC 3339, appendix A.
std::string duration() {
  const std::string time = "T(#H(#M(#S)?)?|#M(#S)?|#S)";
  std::string pattern;
  for (const char character : fmt::format("P((#D|#M(#D)?|#Y(#M(#D)?)?)({0})?|{0}|#W)", time)) {
    pattern += character == '#' ? "[0-9]+" : std::string(1, character);
  }
  return pattern;
}

std::string ipv4() {
  return fmt::format(R"(({0}\.){{3}}{0})", "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])");
}

// RFC 3986, section 3.2.2.
std::string ipv6() {
  const std::string group = "[0-9A-Fa-f]{1,4}";
  const std::string last_two = fmt::format("({0}:{0}|{1})", group, ipv4());
  std::string pattern = fmt::format("(({}:){{6}}{}", group, last_two);
  for (int before = 0; before <= 7; ++before) {
    pattern += before == 0 ? "|::" : fmt::format("|(({0}:){{0,{1}}}{0})?::", group, before - 1);
    if (before <= 5) pattern += fmt::format("({}:){{{}}}{}", group, 5 - before, last_two);
    if (before == 6) pattern += group;
  }
  return pattern + ")";
}

// RFC 1123. Hyphens in a label's third and fourth places would mark it as Punycode, which is not checked.
std::string hostname() {
  const std::string label =
      fmt::format("{0}({1}?{0}|{1}{1}{0}|{1}({0}{1}|-{0}){1}{{0,58}}{0})?", "[A-Za-z0-9]", "[A-Za-z0-9-]");
  return fmt::format(R"({0}(\.{0})*)", label);
}

// RFC 5321's mailbox, less quoted names and address literals.
std::string email() {
  return fmt::format(R"({0}(\.{0})*@{1}(\.{1})+)", "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+",
                     "[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?");
}

// RFC 3986. `letters` are those that RFC 3987 adds.
std::string uri(bool may_be_relative, std::string_view letters = "") {
  const auto one_of = [&](std::string_view more) {
    return fmt::format("([A-Za-z0-9._~!$&'()*+,;={}{}-]|%[0-9A-Fa-f]{{2}})", letters, more);
  };
  const std::string authority =
      fmt::format(R"(//({}*@)?(\[{}\]|{}*)(:[0-9]*)?)", one_of(":"), ipv6(), one_of(""));
  const std::string segments = fmt::format("(/{}*)?", one_of(":@/"));
  const std::string rooted = fmt::format("{0}{1}|/({2}+{1})?", authority, segments, one_of(":@"));
  std::string start = fmt::format("[A-Za-z][A-Za-z0-9+.-]*:({}|{}+{})?", rooted, one_of(":@"), segments);
  if (may_be_relative) start += fmt::format("|({}|{}+{})?", rooted, one_of("@"), segments);
  return fmt::format(R"(({0})(\?{1}*)?(#{1}*)?)", start, one_of(":@/?"));
}

// RFC 6570.
std::string uri_template() {
  const std::string escape = "%[0-9A-Fa-f]{2}";
  const std::string variable =
      fmt::format(R"(({0})(\.?({0}))*(:[1-9][0-9]{{0,3}}|\*)?)", "[A-Za-z0-9_]|" + escape);
  return fmt::format(R"(([!#$&(-;=?-\[\]_a-z~\xA0-\uD7FF]|{0}|\{{[+#./;?&]?{1}(,{1})*\}})*)", escape,
                     variable);
}

}  // namespace

const StringFormat* find_format(std::string_view name) {
  constexpr std::string_view kLetters = R"(\xA0-\uD7FF)";
  static const std::string pointer = "(/([^/~]|~[01])*)*";
  static const std::string date_outline = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
  static const std::string time_outline = "[0-9]{2}:[0-9]{2}:[0-9]{2}[.Zz+-][0-9:Zz+-]*";
  static const std::string local_outline = "[0-9]{2}:[0-9]{2}:[0-9]{2}[.0-9]*";
  static const std::string uri_outline = "(?s)[A-Za-z][A-Za-z0-9+.-]*:.*";
  static const std::map<std::string_view, StringFormat> formats = {
      {"date", {date(), date_outline}},
      {"time", {time(), time_outline}},
      {"date-time", {date() + "[Tt]" + time(), date_outline + "[Tt]" + time_outline}},
      // With no offset, from OpenAPI's registry of formats.
      {"time-local", {local_time(), local_outline}},
      {"date-time-local", {date() + "[Tt]" + local_time(), date_outline + "[Tt]" + local_outline}},
      {"duration", {duration()}},
      {"email", {email(), "(?s).+@.+"}},
      {"idn-email", {email(), "(?s).+@.+"}},
      {"hostname", {hostname(), "[A-Za-z0-9.-]+", 253}},
      {"idn-hostname", {hostname(), "[^ /:@]+", 253}},
      {"ipv4", {ipv4()}},
      {"ipv6", {ipv6()}},
      {"uri", {uri(false), uri_outline}},
      {"uri-reference", {uri(true), "[!-~]*"}},
      {"iri", {uri(false, kLetters), uri_outline}},
      {"iri-reference", {uri(true, kLetters), "[^ ]*"}},
      {"uri-template", {uri_template(), "[^ ]*"}},
      {"uuid", {"[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"}},
      {"json-pointer", {pointer}},
      {"relative-json-pointer", {"(0|[1-9][0-9]*)(#|" + pointer + ")"}}};
  if (name == "regex") fail("the format \"regex\" is not supported");
  const auto format = formats.find(name);
  return format == formats.end() ? nullptr : &format->second;
}

}  // namespace rushlight::grammar
