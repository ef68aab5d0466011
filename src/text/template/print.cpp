#include "text/template/print.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/template/function.h"

namespace rushlight::jinja {
namespace {

constexpr size_t kStepsPerNumber = 2;

std::string number_text(const Value& number) {
  spend(kStepsPerNumber);
  if (number.is_integral()) return fmt::format("{}", number.integer());
  if (std::isnan(number.number())) return "nan";
  std::string text = fmt::format("{}", number.number());
  if (text.find_first_of(".en") == text.npos) text += ".0";
  return text;
}

// The escapes that Python and JSON share.
std::string common_escape(char32_t code, char quote) {
  if (code == '\\' || code == static_cast<char32_t>(quote)) return {'\\', static_cast<char>(code)};
  return code == '\n' ? "\\n" : code == '\r' ? "\\r" : code == '\t' ? "\\t" : std::string();
}

void print_quoted(Text& out, const Text& text) {
  const auto has = [&](char byte) { return text.bytes().find(byte) != std::string_view::npos; };
  const std::string_view quote = has('\'') && !has('"') ? "\"" : "'";
  out.append(quote);
  rewrite(out, text, [&](Character character) {
    const std::uint32_t code = character.code;
    if (std::string escape = common_escape(code, quote[0]); !escape.empty() || is_printable(code))
      return escape;
    if (code > 0xFFFF) return fmt::format("\\U{:08x}", code);
    return code > 0xFF ? fmt::format("\\u{:04x}", code) : fmt::format("\\x{:02x}", code);
  });
  out.append(quote);
}

void print_items(Text& out, std::string_view open, const Items& items, std::string_view close) {
  out.append(open);
  for (const Value& item : items) {
    if (&item != items.data()) out.append(", ");
    print_repr(out, item);
  }
  out.append(close);
}

void print_dict(Text& out, const Dict& dict) {
  out.append("{");
  for (const Dict::Entry& entry : dict.entries()) {
    if (&entry != dict.entries().data()) out.append(", ");
    print_repr(out, entry.key);
    out.append(": ");
    print_repr(out, entry.value);
  }
  out.append("}");
}

class JsonWriter {
 public:
  explicit JsonWriter(Arguments& arguments)
      : ensure_ascii_(arguments.take("ensure_ascii", false).truth()),
        indent_(arguments.take("indent", Value::none())) {
    if (indent_.is_integral()) {
      Text spaces;
      spaces.append_copies(Text(" "), std::max<std::int64_t>(indent_.index(), 0));
      indent_ = std::move(spaces);
    }
    const Value separators = arguments.take("separators", Value::none());
    separators_ = separators.is_none() ? Items{indent_.is_none() ? ", " : ",", ": "} : collect(separators);
    if (separators_.size() != 2) fail("expected 2 separators, found {}", separators_.size());
    sort_keys_ = arguments.take("sort_keys", false).truth();
  }

  void write(Text& out, const Value& value, size_t level) const {
    descend();
    if (value.is_string()) return write_string(out, value.text());
    if (value.is_dict()) return write_dict(out, value.dict(), level);
    if (value.kind() != Kind::kList && value.kind() != Kind::kTuple) return out.append(scalar(value));
    out.append("[");
    for (const Value& item : value.items()) {
      if (&item != value.items().data()) out.append(separators_[0].text());
      break_line(out, level + 1);
      write(out, item, level + 1);
    }
    if (value.truth()) break_line(out, level);
    out.append("]");
  }

 private:
  static std::string scalar(const Value& value) {
    if (value.is_none()) return "null";
    if (value.kind() == Kind::kBoolean) return value.truth() ? "true" : "false";
    if (!value.is_number()) value.fail_type("a value that JSON can hold");
    if (std::isinf(value.number())) return value.number() < 0 ? "-Infinity" : "Infinity";
    return std::isnan(value.number()) ? "NaN" : number_text(value);
  }

  void write_string(Text& out, const Text& text) const {
    out.append("\"");
    rewrite(out, text, [&](Character character) -> std::string {
      const std::uint32_t code = character.code;
      if (std::string escape = common_escape(code, '"'); !escape.empty()) return escape;
      if (code >= ' ' && (code <= '~' || !ensure_ascii_)) return {};
      if (code == '\b' || code == '\f') return code == '\b' ? "\\b" : "\\f";
      if (code <= 0xFFFF) return fmt::format("\\u{:04x}", code);
      return fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((code - 0x10000) >> 10), 0xDC00 + (code & 0x3FF));
    });
    out.append("\"");
  }

  void write_dict(Text& out, const Dict& dict, size_t level) const {
    Vector<const Dict::Entry*> entries;
    for (const Dict::Entry& entry : dict.entries()) entries.push_back(&entry);
    if (sort_keys_) {
      std::ranges::stable_sort(entries, [](auto* left, auto* right) { return less(left->key, right->key); });
    }
    out.append("{");
    for (const Dict::Entry* entry : entries) {
      if (entry != entries[0]) out.append(separators_[0].text());
      break_line(out, level + 1);
      const Value key = entry->key.is_string() ? entry->key : Text(scalar(entry->key));
      write_string(out, key.text());
      out.append(separators_[1].text());
      write(out, entry->value, level + 1);
    }
    if (!entries.empty()) break_line(out, level);
    out.append("}");
  }

  void break_line(Text& out, size_t level) const {
    if (indent_.is_none()) return;
    out.append("\n");
    out.append_copies(indent_.text(), level);
  }

  bool ensure_ascii_;
  Value indent_;
  Items separators_;  // After an item; after a key.
  bool sort_keys_;
};

}  // namespace

void print(Text& out, const Value& value) {
  if (value.is_string()) return out.append(value.text());
  if (!value.is_undefined()) print_repr(out, value);
}

void print_repr(Text& out, const Value& value) {
  descend();
  switch (value.kind()) {
    case Kind::kUndefined:
      return out.append("Undefined");
    case Kind::kNone:
      return out.append("None");
    case Kind::kBoolean:
      return out.append(value.truth() ? "True" : "False");
    case Kind::kInteger:
    case Kind::kFloat:
      return out.append(number_text(value));
    case Kind::kString:
      if (!value.is_markup()) return print_quoted(out, value.text());
      out.append("Markup(");
      print_quoted(out, value.text());
      return out.append(")");
    case Kind::kList:
      return print_items(out, "[", value.items(), "]");
    case Kind::kTuple:
      return print_items(out, "(", value.items(), length(value) == 1 ? ",)" : ")");
    case Kind::kRange:
      return out.append(value.label());
    case Kind::kView:
      out.append(value.label());
      return print_items(out, "([", value.items(), "])");
    case Kind::kDict:
      return print_dict(out, value.dict());
    case Kind::kObject:
      return out.append(fmt::format("<{}>", value.type_name()));
  }
}

Value to_string(const Value& value) {
  if (value.is_string()) return value;
  Text text;
  print(text, value);
  return text;
}

Value escape_html(const Value& value) {
  if (value.is_markup()) return value;
  Text out;
  rewrite(out, to_string(value).text(), [](Character character) {
    constexpr const char* kEntities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
    const size_t at = std::u32string_view(U"&<>'\"").find(character.code);
    return at < std::size(kEntities) ? kEntities[at] : "";
  });
  return Value(std::move(out)).as_markup();
}

Value to_json(const Value& value, Arguments& arguments) {
  Text out;
  JsonWriter(arguments).write(out, value, 0);
  return out;
}

}  // namespace rushlight::jinja
