#include "workload/statement_shape.hpp"

#include <algorithm>
#include <initializer_list>

namespace pgwhet::workload {
namespace {

using sql::is_word;

bool is_any(const sql::Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return is_word(token, word); });
}

bool is_verb(const sql::Token& token) {
  return is_any(token, {"select", "values", "table", "insert", "update", "delete", "merge", "create", "alter", "drop"});
}

}  // namespace

void StatementShape::add(const sql::Token& token, std::size_t offset) {
  if (empty()) {
    first_ = token;
  }
  has_parameters_ = has_parameters_ || token.kind == sql::Token::Kind::Parameter;
  if (in_atomic_body_) {
    // The END of a CASE never stands where a statement would start.
    in_atomic_body_ = !(is_word(token, "end") && (previous_.text == ";" || is_word(previous_, "atomic")));
  } else if (token.text == "(" || token.text == "[") {
    opened_at_ = depth_++ == 0 ? offset : opened_at_;
  } else if (depth_ == 0) {
    add_outside_brackets(token, offset);
  } else if (token.text == ")" || token.text == "]") {
    --depth_;
  }
  previous_ = token;
}

void StatementShape::add_outside_brackets(const sql::Token& token, std::size_t offset) {
  has_verb_ = has_verb_ || is_verb(token);
  if (is_word(first_, "create")) {
    is_rule_ = is_rule_ || (is_word(token, "rule") && is_any(previous_, {"create", "replace"}));
    in_atomic_body_ = is_word(token, "atomic") && is_word(previous_, "begin");
    opened_at_ = offset;
  } else if (is_word(first_, "copy") && is_word(previous_, "from") && is_word(token, "stdin")) {
    copy_from_stdin_ = true;
  }
}

std::optional<std::size_t> StatementShape::unclosed() const {
  return in_atomic_body_ || depth_ > 0 ? std::optional(opened_at_) : std::nullopt;
}

bool StatementShape::could_end_before(const sql::Token& token) const {
  const bool expects_more = previous_.text == "(" || previous_.text == "," ||
                            is_any(previous_, {"union", "intersect", "except", "all", "distinct", "as"});
  return has_verb_ && !in_body() && !expects_more && (is_verb(token) || is_word(token, "with"));
}

}  // namespace pgwhet::workload
