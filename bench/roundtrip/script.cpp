#include "script.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include "workload/text.hpp"

namespace pgwhet::bench {
namespace {

using Variables = std::map<std::string, std::string>;

// \set NAME :other '/text'
void assign(std::istream& words, Variables& variables) {
  std::string name;
  std::string value;
  words >> name;
  for (std::string part; words >> part;) {
    if (part.starts_with(':') && variables.contains(part.substr(1))) {
      value += variables[part.substr(1)];
    } else if (part.size() > 1 && part.starts_with('\'') && part.ends_with('\'')) {
      value += part.substr(1, part.size() - 2);
    } else {
      variables.erase(name);
      return;
    }
  }
  variables[name] = value;
}

void substitute(std::string& line, const Variables& variables) {
  for (const auto& [name, value] : variables) {
    const std::string reference = ":'" + name + "'";
    if (const std::size_t at = line.find(reference); at != std::string::npos) {
      line.replace(at, reference.size(), "'" + value + "'");
    }
  }
}

}  // namespace

std::vector<std::string> Suite::schedule() const {
  std::istringstream lines(workload::read_bytes(folder / "parallel_schedule"));
  std::vector<std::string> scripts;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string word;
    for (const bool is_group = words >> word && word == "test:"; is_group && words >> word;) {
      scripts.push_back(word);
    }
  }
  return scripts;
}

std::vector<workload::Entry> Suite::read(const std::string& script) const {
  Variables variables = {{"abs_srcdir", folder}, {"libdir", library}, {"dlsuffix", ".so"}};
  std::istringstream lines(workload::read_bytes(folder / "sql" / (script + ".sql")));
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string command;
    words >> command;
    if (command == "\\set") {
      assign(words, variables);
    } else if (command == "\\c") {
      line = "DISCARD ALL;";
    }
    substitute(line, variables);
    text += line + '\n';
  }
  return workload::read_script(text, script + ".sql");
}

Words::Words(std::string_view text) : text_(text) {
  for (sql::Token token = sql::significant_token_at(text, 0); token.kind != sql::Token::Kind::End;
       token = sql::significant_token_at(text, offset(tokens_.size() - 1) + token.text.size())) {
    tokens_.push_back(token);
  }
}

std::size_t Words::offset(std::size_t index) const {
  return index < size() ? static_cast<std::size_t>(tokens_[index].text.data() - text_.data()) : text_.size();
}

std::string Words::at(std::size_t index) const {
  return index < size() ? workload::ascii_lower(tokens_[index].text) : "";
}

bool Words::is(std::size_t index, std::initializer_list<std::string_view> choices) const {
  return std::ranges::find(choices, at(index)) != choices.end();
}

bool Words::has(std::string_view word) const {
  return std::ranges::any_of(tokens_, [&](const auto& token) { return workload::ascii_lower(token.text) == word; });
}

bool Words::is_select() const { return is(0, {"select", "with", "values", "table", "("}); }

std::string Words::without_explain() const {
  if (at(0) != "explain") {
    return std::string(text_);
  }
  std::size_t index = 1;
  if (at(1) == "(") {
    while (index < size() && at(index++) != ")") {
    }
  }
  while (is(index, {"analyze", "verbose"})) {
    ++index;
  }
  return std::string(text_.substr(offset(index)));
}

std::string Words::made_permanent() const {
  std::string text(text_);
  const auto blank = [&](std::size_t first, std::size_t count) {
    const std::size_t length = offset(first + count) - offset(first);
    text.replace(offset(first), length, length, ' ');
  };
  for (std::size_t i = 1; i < size(); ++i) {
    if (is(i, {"temp", "temporary"}) && is(i - 1, {"create", "replace", "into"})) {
      blank(i, 1);
    } else if (at(i) == "on" && at(i + 1) == "commit") {
      blank(i, at(i + 2) == "drop" ? 3 : 4);
    }
  }
  return text;
}

}  // namespace pgwhet::bench
