#include "checker.hpp"

namespace pgwhet::bench {

void Checker::remember(const Words& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    words_seen_.insert(words.at(i));
  }
}

void Checker::notice(const Words& executed) {
  const bool is_ddl = executed.is(0, {"create", "alter", "drop", "do", "import"});
  if (!is_ddl || executed.is(1, {"index", "unique", "statistics", "trigger", "role", "user", "publication"})) {
    return;
  }
  // A relation that is new, or gone, matters only once its name is used again.
  const bool is_relation = executed.is(1, {"table", "view"});
  const bool has_plain_name = executed.at(3) != "." && executed.at(2) != "if" && !executed.at(2).starts_with('"');
  if (is_relation && executed.at(0) == "drop" && !executed.has("cascade")) {
    remember(executed);
  } else if (!is_relation || executed.at(0) != "create" || !has_plain_name || words_seen_.contains(executed.at(2))) {
    is_stale_ = true;
  }
}

Verdict Checker::check(const std::string& text, const db::Settings& settings) {
  const bool needs_session = !session_ || settings != settings_;
  if (is_stale_ || needs_session) {
    binder_.reset();
    mirror_.reset();
    if (needs_session) {
      settings_ = settings;
      session_.emplace(target_, db::SessionOptions{.settings = settings});
    }
    binder_.emplace(mirror_.emplace(*session_));
    words_seen_.clear();
    is_stale_ = false;
    ++mirrors_made_;
  }
  remember(Words(text));
  return round_trip(*binder_, text);
}

}  // namespace pgwhet::bench
