#include "line_editor.h"

#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <utility>

namespace rushlight::cli {
namespace {

constexpr int kHistorySize = 1000;

// Ctrl-Left, Ctrl-Right, Home, End and Delete, in each spelling that terminals have for them.
constexpr std::pair<const char*, const char*> kKeys[] = {
    {"\\e[1;5D", "ed-prev-word"},     {"\\eOd", "ed-prev-word"},    {"\\e[1;5C", "em-next-word"},
    {"\\eOc", "em-next-word"},        {"\\e[H", "ed-move-to-beg"},  {"\\eOH", "ed-move-to-beg"},
    {"\\e[1~", "ed-move-to-beg"},     {"\\e[7~", "ed-move-to-beg"}, {"\\e[F", "ed-move-to-end"},
    {"\\eOF", "ed-move-to-end"},      {"\\e[4~", "ed-move-to-end"}, {"\\e[8~", "ed-move-to-end"},
    {"\\e[3~", "ed-delete-next-char"}};

std::string trim_end(std::string text) { return text.erase(text.find_last_not_of(" \t\n") + 1); }

const char* first_prompt(EditLine*) { return "> "; }
const char* next_prompt(EditLine*) { return "… "; }

// Bound to Ctrl-C. As a signal, it would be lost whenever it came between two reads.
unsigned char discard(EditLine* editor, int) {
  void* discarded = nullptr;
  el_get(editor, EL_CLIENTDATA, &discarded);
  *static_cast<bool*>(discarded) = true;
  return CC_EOF;
}

bool input_is_waiting() {
  constexpr int kPasteMilliseconds = 10;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, kPasteMilliseconds) > 0 && input.revents == POLLIN;
}

}  // namespace

LineEditor::LineEditor(std::set<std::string> commands)
    : commands_(std::move(commands)), history_(history_init(), history_end), editor_(nullptr, el_end) {
  std::setlocale(LC_CTYPE, "C.UTF-8");  // In any other locale, libedit drops what is not ASCII.
  editor_.reset(el_init("rushlight", stdin, isatty(STDOUT_FILENO) ? stdout : stderr, stderr));
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, kHistorySize);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_HIST, history, history_.get());
  el_set(editor_.get(), EL_BIND, "^I", "ed-insert", nullptr);
  for (const auto& [keys, action] : kKeys) el_set(editor_.get(), EL_BIND, keys, action, nullptr);
  el_set(editor_.get(), EL_CLIENTDATA, &discarded_);
  el_set(editor_.get(), EL_ADDFN, "discard", "Discard the message", discard);
  el_set(editor_.get(), EL_BIND, "^C", "discard", nullptr);
  el_set(editor_.get(), EL_SETTY, "-d", "-intr", nullptr);
  el_set(editor_.get(), EL_SIGNAL, 1);
}

std::optional<std::string> LineEditor::read_message() {
  if (next_command_) return std::exchange(next_command_, std::nullopt);
  discarded_ = false;
  std::string message;
  el_set(editor_.get(), EL_PROMPT, first_prompt);
  for (bool more = true; more; el_set(editor_.get(), EL_PROMPT, next_prompt)) {
    int length = 0;
    const char* line = el_gets(editor_.get(), &length);
    if (!line) {
      std::fputc('\n', stderr);
      el_reset(editor_.get());
      return discarded_ ? std::optional<std::string>("") : std::nullopt;
    }
    if (commands_.contains(trim_end(line))) {
      next_command_ = trim_end(line);
      break;
    }
    message += line;
    // In raw mode, a last pasted line that has no line end is waiting too.
    el_set(editor_.get(), EL_PREP_TERM, 1);
    more = input_is_waiting();
    if (!more && message.ends_with("\\\n")) {
      message.erase(message.size() - 2, 1);
      more = true;
    }
  }
  el_set(editor_.get(), EL_PREP_TERM, 0);
  message = trim_end(std::move(message));
  HistEvent event;
  if (!message.empty()) history(history_.get(), &event, H_ENTER, message.c_str());
  return message;
}

}  // namespace rushlight::cli
