#include "sql/parse/node_tree.hpp"

#include <charconv>
#include <stdexcept>
#include <utility>

namespace pgwhet::sql {
namespace {

using Entry = Node::Entry;

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\t'; }
bool is_bracket(char c) { return c == '(' || c == ')' || c == '{' || c == '}'; }

template <typename Number>
Number to_number(std::string_view text) {
  Number value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  std::vector<Entry> read() && {
    for (std::string_view token = next_token(); !token.empty(); token = next_token()) {
      take(token);
    }
    if (entries_.empty() || !open_.empty()) {
      throw std::runtime_error("a node tree ends too early");
    }
    return std::move(entries_);
  }

 private:
  std::string_view next_token() {
    while (position_ < text_.size() && is_space(text_[position_])) {
      ++position_;
    }
    const std::size_t start = position_;
    if (position_ < text_.size() && is_bracket(text_[position_])) {
      return text_.substr(position_++, 1);
    }
    while (position_ < text_.size() && !is_space(text_[position_]) && !is_bracket(text_[position_])) {
      position_ += text_[position_] == '\\' && position_ + 1 < text_.size() ? 2 : 1;
    }
    return text_.substr(start, position_ - start);
  }

  void take(std::string_view token) {
    if (token == ")" || token == "}") {
      close();
    } else if (token == "{") {
      open(Entry::Kind::Struct, next_token());
    } else if (token == "(") {
      open(Entry::Kind::List, token);
    } else if (inside(Entry::Kind::Struct) && field_ == nullptr) {
      take_between_fields(token);
    } else if (!is_list_marker(token)) {
      add(token == "<>" ? Entry::Kind::Null : Entry::Kind::Scalar, token);
    }
  }

  // Besides field names, this is where a datum's bytes stand, after its length, and a few bare words such as the
  // NULL of A_CONST and the kind of A_EXPR. A bare word reads as a field that is true.
  void take_between_fields(std::string_view token) {
    if (token.front() == ':') {
      field_ = token.data() + 1;
    } else if (token == "[") {
      const std::size_t end = text_.find(']', position_);
      if (end == std::string_view::npos) {
        throw std::runtime_error("a node tree has an unfinished datum");
      }
      Entry& datum = entries_.back();
      datum.kind = Entry::Kind::Datum;
      datum.text = text_.data() + position_;
      datum.length = static_cast<std::uint32_t>(end - position_);
      position_ = end + 1;
    } else {
      field_ = token.data();
      add(Entry::Kind::Scalar, "true");
    }
  }

  // Lists of integers, OIDs and transaction ids, and bitmap sets, open with one letter.
  [[nodiscard]] bool is_list_marker(std::string_view token) const {
    return token.size() == 1 && std::string_view("iobx").find(token) != std::string_view::npos &&
           inside(Entry::Kind::List) && open_.back() + 1 == entries_.size();
  }

  [[nodiscard]] bool inside(Entry::Kind kind) const { return !open_.empty() && entries_[open_.back()].kind == kind; }

  void add(Entry::Kind kind, std::string_view text) {
    entries_.push_back({.field = std::exchange(field_, nullptr),
                        .text = text.data(),
                        .length = static_cast<std::uint32_t>(text.size()),
                        .kind = kind});
  }

  void open(Entry::Kind kind, std::string_view text) {
    open_.push_back(entries_.size());
    add(kind, text);
  }

  void close() {
    if (open_.empty()) {
      throw std::runtime_error("a node tree has a stray bracket");
    }
    entries_[open_.back()].extent = static_cast<std::uint32_t>(entries_.size() - open_.back());
    open_.pop_back();
    field_ = nullptr;
  }

  std::string_view text_;
  std::size_t position_ = 0;
  const char* field_ = nullptr;
  std::vector<Entry> entries_;
  std::vector<std::size_t> open_;
};

bool names(const char* field, std::string_view name) {
  if (field == nullptr) {
    return false;
  }
  for (const char c : name) {
    if (*field++ != c) {
      return false;
    }
  }
  return *field == ' ';
}

std::string decode_datum(std::string_view bytes) {
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at = bytes.find(' ', at + 1)) {
    if (const int byte = to_number<int>(bytes.substr(at + 1)); byte != 0) {
      text += static_cast<char>(byte);
    }
  }
  return text;
}

}  // namespace

NodeTree::NodeTree(std::string text)
    : text_(std::make_unique<const std::string>(std::move(text))), entries_(Reader(*text_).read()) {}

std::string_view Node::token() const {
  return *this ? std::string_view(entry_->text, entry_->length) : std::string_view();
}

std::string_view Node::tag() const {
  return entry_ != nullptr && entry_->kind == Entry::Kind::Struct ? token() : std::string_view();
}

Node Node::operator[](std::string_view field) const {
  for (const Node child : *this) {
    if (names(child.entry_->field, field)) {
      return child;
    }
  }
  return {};
}

std::size_t Node::size() const { return static_cast<std::size_t>(std::ranges::distance(begin(), end())); }

Node Node::at(std::size_t index) const {
  const Iterator found = std::ranges::next(begin(), static_cast<std::ptrdiff_t>(index), end());
  return found == end() ? Node() : *found;
}

int Node::integer() const { return to_number<int>(token()); }
db::Oid Node::oid() const { return to_number<db::Oid>(token()); }
bool Node::boolean() const { return token() == "true"; }

std::string Node::string() const {
  std::string_view escaped = token();
  if (*this && entry_->kind == Entry::Kind::Datum) {
    return decode_datum(escaped);
  }
  // String nodes and the empty string are in quotes; any other text that starts with one has it escaped.
  if (escaped.size() >= 2 && escaped.front() == '"') {
    escaped = escaped.substr(1, escaped.size() - 2);
  }
  std::string text;
  for (std::size_t i = 0; i < escaped.size(); ++i) {
    i += escaped[i] == '\\' && i + 1 < escaped.size() ? 1 : 0;
    text += escaped[i];
  }
  return text;
}

std::vector<std::string> Node::strings() const {
  std::vector<std::string> texts;
  for (const Node element : *this) {
    texts.push_back(element.string());
  }
  return texts;
}

void Node::for_each_struct(const std::function<void(Node)>& visit) const {
  for (std::uint32_t i = 0; entry_ != nullptr && i < entry_->extent; ++i) {
    if (entry_[i].kind == Entry::Kind::Struct) {
      visit(Node(entry_ + i));
    }
  }
}

}  // namespace pgwhet::sql
