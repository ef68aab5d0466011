#include "text_stream.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <system_error>
#include <utility>

#include "console.h"
#include "input.h"
#include "progress_bar.h"
#include "rushlight/error.h"

namespace rushlight::cli {
namespace {

namespace json = boost::json;

// A batch starts as one text, so that the first result comes at once, and doubles up to this size.
constexpr size_t kBatchBytes = 1 << 20;

// Empty for an id that might not come back digit for digit. Tables export whole numbers as 7.0.
std::string echo_of(const json::value& id) {
  if (id.is_string() || id.is_int64() || id.is_uint64()) return json::serialize(id);
  const double* number = id.if_double();
  const bool whole = number && std::abs(*number) < 0x1p53 && std::trunc(*number) == *number;
  return whole ? fmt::format("{:.0f}", *number) : "";
}

// The field's text. It sets the origin's id.
std::string read_record(std::string_view line, const std::string& field, Origin& origin) {
  json::error_code error;
  const json::value record = json::parse(line, error, {}, {.max_depth = 256});
  if (error) throw Error(fmt::format("it is not one JSON value: {}", error.message()));
  const json::value* text = record.is_object() ? record.get_object().if_contains(field) : nullptr;
  if (!text || !text->is_string()) throw Error(fmt::format("it has no string named \"{}\"", field));
  if (const json::value* id = record.get_object().if_contains("id")) origin.id = echo_of(*id);
  return std::string(text->get_string());
}

Error on_line(size_t line, const Error& error) {
  return Error(fmt::format("line {}: {}", line, error.what()));
}

// Texts that wait to be handled, and the totals of those that were.
class Batch {
 public:
  Batch(const TextStream::Handler& handle, const Poll& poll, size_t most_texts)
      : handle_(handle), poll_(poll), most_texts_(most_texts) {}

  void add(std::string text, Origin origin) {
    origin.index = done + texts_.size();
    bytes_ += text.size();
    texts_.push_back(std::move(text));
    origins_.push_back(std::move(origin));
    if (texts_.size() >= std::min(done, most_texts_) || bytes_ >= kBatchBytes) flush();
  }

  void flush() {
    if (texts_.empty()) return;
    bytes_ = 0;
    run(std::exchange(texts_, {}), std::exchange(origins_, {}));
  }

  size_t done = 0;
  size_t cut = 0;
  size_t first_cut_line = 0;

 private:
  void run(const std::vector<std::string>& texts, std::span<const Origin> origins) {
    try {
      const std::vector<size_t> truncated = handle_(texts, origins, poll_);
      if (cut == 0 && !truncated.empty()) first_cut_line = origins[truncated[0]].line;
      done += texts.size();
      cut += truncated.size();
    } catch (const Error& error) {
      if (texts.size() == 1) throw on_line(origins[0].line, error);
      // One by one, the lines before the bad one get their results, and that one is named.
      for (size_t at = 0; at < texts.size(); ++at) run({texts[at]}, origins.subspan(at, 1));
    }
  }

  const TextStream::Handler& handle_;
  const Poll& poll_;
  size_t most_texts_;
  std::vector<std::string> texts_;
  std::vector<Origin> origins_;
  size_t bytes_ = 0;
};

}  // namespace

// Lines end in LF, CRLF or CR.
class TextStream::Lines {
 public:
  explicit Lines(const std::string& path)
      : name_(path == "-" ? "standard input" : path),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY)) {
    struct stat status{};
    if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) throw unreadable();
    size_ = S_ISREG(status.st_mode) ? status.st_size : 0;
  }
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;
  ~Lines() { close(descriptor_); }

  // None at the end. It calls `idle` before it waits for more input, and while it does.
  std::optional<std::string> next(const Poll& idle) {
    std::string line;
    while (!unread_.empty() || fill(idle)) {
      if (std::exchange(after_return_, false) && unread_.starts_with('\n')) unread_.remove_prefix(1);
      const size_t end = unread_.find_first_of("\r\n");
      line += unread_.substr(0, end);
      if (line.size() > kMaxInputBytes) {
        throw Error(fmt::format("{} has a line past the limit of {} bytes", name_, kMaxInputBytes));
      }
      if (end == std::string_view::npos) {
        unread_ = {};
        continue;
      }
      after_return_ = unread_[end] == '\r';
      unread_.remove_prefix(end + 1);
      return line;
    }
    return line.empty() ? std::nullopt : std::optional(line);
  }

  // Such as " (40%)", where the size is known.
  std::string share() const {
    return size_ == 0 ? "" : fmt::format(" ({}%)", 100 * (read_ - unread_.size()) / std::max(size_, read_));
  }

 private:
  std::system_error unreadable() const { return {errno, std::generic_category(), "cannot read " + name_}; }

  bool fill(const Poll& idle) {
    if (ended_) return false;
    pollfd input{.fd = descriptor_, .events = POLLIN};
    for (int milliseconds = 0; poll(&input, 1, milliseconds) <= 0; milliseconds = 100) idle();
    const ssize_t count = read(descriptor_, buffer_, sizeof buffer_);
    if (count < 0) throw unreadable();
    unread_ = {buffer_, static_cast<size_t>(count)};
    read_ += count;
    ended_ = count == 0;
    return !ended_;
  }

  std::string name_;
  int descriptor_;
  size_t size_ = 0;
  size_t read_ = 0;
  char buffer_[1 << 16] = {};
  std::string_view unread_;
  bool after_return_ = false;
  bool ended_ = false;
};

std::string Origin::members() const {
  return fmt::format("\"line\":{}{}{}", line, id.empty() ? "" : ",\"id\":", id);
}

TextStream::TextStream(const std::string& path, std::optional<std::string> field)
    : lines_(std::make_unique<Lines>(path)), field_(std::move(field)) {}

TextStream::~TextStream() = default;

void TextStream::run(int max_length, const Handler& handle, size_t most_texts) {
  handle({}, {}, {});
  const InterruptWatch watch;  // Ctrl-C then leaves only whole lines, and no partial file.
  const Poll poll = [&] {
    if (watch.interrupted()) throw Interrupted();
  };
  Batch batch(handle, poll, most_texts);
  StatusLine status;
  const auto show = [&](const std::string& share) {
    status.show(fmt::format("{} texts{}, {:.1f} texts/s", batch.done, share,
                            static_cast<double>(batch.done) / status.seconds()));
  };
  const Poll idle = [&] {
    batch.flush();
    poll();
  };

  for (size_t number = 1;; ++number) {
    std::optional<std::string> line = lines_->next(idle);
    if (!line) break;
    poll();
    // A file that was joined from others may have several.
    if (line->starts_with(kByteOrderMark)) line->erase(0, kByteOrderMark.size());
    if (line->find_first_not_of(" \t") == std::string::npos) continue;
    Origin origin{number};
    try {
      refuse_zero_bytes(*line);
      if (field_) line = read_record(*line, *field_, origin);
    } catch (const Error& error) {
      batch.flush();
      throw on_line(number, error);
    }
    batch.add(*std::move(line), std::move(origin));
    if (status.due()) show(lines_->share());
  }
  batch.flush();
  show("");
  if (batch.cut > 0) {
    print_error(fmt::format("warning: {} of the texts {} cut to {} tokens, the first on line {}", batch.cut,
                            batch.cut == 1 ? "was" : "were", max_length, batch.first_cut_line));
  }
}

std::string in_quotes(std::string_view text) { return json::serialize(json::string_view(text)); }

std::string in_cell(std::string text) {
  std::ranges::replace_if(text, [](char byte) { return byte == '\t' || byte == '\n' || byte == '\r'; }, ' ');
  return text;
}

}  // namespace rushlight::cli
