// WHERE doc ->> 'kind' = 'a'  =>  WHERE doc @> '{"kind": "a"}' AND doc ->> 'kind' = 'a'
// WHERE 'a' = ANY (tags)      =>  WHERE tags @> ARRAY['a']
//
// A GIN index answers containment, and neither extraction nor ANY.
//
// An array's containment uses the equality of its elements' type, so the value must have that type or widen to it: 1.5
// would round to an integer. Neither form is true of a NULL value or array, and neither can fail.
//
// For jsonb the test stays, so the containment only has to follow from it.
// The text '5' comes from the string and from the number, and 'true' from the string and from the boolean, so those
// get both. Text that starts as an array or an object does gives no useful containment. A step of a path that looks
// like a number may be a position in an array. NULL fails the old test. The cast of a parameter to jsonb stands under
// a CASE that checks its form.

#include <algorithm>
#include <utility>

#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

using Path = std::vector<std::string>;

// The steps of a path that is written as an array.
std::optional<Path> steps_of(const Expr& array) {
  Path steps;
  if (const std::optional<std::string_view> text = text_of(array)) {
    if (!text->starts_with('{') || text->find_first_of("\"{", 1) != std::string_view::npos) {
      return std::nullopt;
    }
    for (std::size_t at = 1; at < text->size(); at += steps.back().size() + 1) {
      steps.emplace_back(text->substr(at, text->find_first_of(",}", at) - at));
    }
  } else if (array.is<ArrayOf>()) {
    for (const Expr& item : array.args) {
      steps.emplace_back(is_string(item) ? text_of(item).value_or("") : "");
    }
  }
  const bool all_keys = std::ranges::none_of(steps, [](const std::string& step) {
    return step.find_first_not_of("+-0123456789 \t\n\r\f\v") == std::string::npos || step == "NULL";
  });
  return all_keys && !steps.empty() ? std::optional(steps) : std::nullopt;
}

// The column that an extraction starts from, or null. Adds the keys on the way from it.
const Expr* follow(const Expr& expr, Path& path) {
  const bool by_key = calls(expr, {"->", "->>", "jsonb_object_field", "jsonb_object_field_text"});
  if (!by_key && !calls(expr, {"#>", "#>>", "jsonb_extract_path", "jsonb_extract_path_text"})) {
    return unlabelled(expr).is<ColumnRef>() && has_type(expr, {type_oid::kJsonb}) ? &expr : nullptr;
  }
  const Expr* column = follow(expr.args.front(), path);
  const Expr& step = expr.args.back();
  std::optional<Path> steps;
  if (!by_key) {
    steps = steps_of(step);
  } else if (is_string(step) && text_of(step)) {
    steps = Path{std::string(text_of(step).value())};
  }
  if (!steps) {
    return nullptr;
  }
  path.insert(path.end(), steps->begin(), steps->end());
  return column;
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' '; });
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    quoted.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
  }
  return quoted + "\"";
}

// As jsonb prints one.
bool is_number(std::string_view text) {
  const auto is_digits = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  const bool negative = text.starts_with('-');
  const std::size_t point = text.find('.');
  const std::string_view whole = text.substr(0, point).substr(negative ? 1 : 0);
  return is_digits(whole) && (whole == "0" || !whole.starts_with('0')) &&
         (point == std::string_view::npos || is_digits(text.substr(point + 1))) &&
         (!negative || text.find_first_of("123456789") != std::string_view::npos);
}

std::optional<Expr> contains_constant(Subject& subject, const Expr& column, const Path& path, std::string_view json) {
  std::string document;
  for (const std::string& key : path) {
    document += "{" + json_string(key) + ": ";
  }
  document.append(json).append(path.size(), '}');
  return subject.compose("{0} @> {1}", {column, make_constant(subject.symbols.type(type_oid::kJsonb), document)});
}

std::optional<Expr> contains_text(Subject& subject, const Expr& column, const Path& path, std::string_view text) {
  if (text.starts_with('{') || text.starts_with('[') || has_control_character(text)) {
    return std::nullopt;
  }
  std::optional<Expr> as_string = contains_constant(subject, column, path, json_string(text));
  if (!is_number(text) && text != "true" && text != "false") {
    return as_string;
  }
  const std::optional<Expr> as_scalar = contains_constant(subject, column, path, text);
  return as_string && as_scalar ? std::optional(make_logic(Logic::Or, {*as_string, *as_scalar})) : std::nullopt;
}

std::optional<Expr> contains_value(Subject& subject, const Expr& column, const Path& path, const Expr& value) {
  std::vector<Expr> arguments{column, typed(value)};
  std::string opening;
  for (const std::string& key : path) {
    opening += "jsonb_build_object({" + std::to_string(arguments.size()) + "}, ";
    arguments.push_back(make_constant(subject.symbols.type(type_oid::kText), key));
  }
  const std::string closing(path.size(), ')');
  std::string pattern = "{0} @> " + opening + "{1}" + closing;
  if (is_string(value)) {
    // Every object contains the empty one.
    pattern +=
        " OR {0} @> CASE WHEN {1} ~ '^([[{{]|[-.0-9]{{100}})' THEN '{{}}'"
        " WHEN {1} ~ '^(true|false|-?(0|[1-9][0-9]*)([.][0-9]+)?)$' THEN " +
        opening + "{1}::jsonb" + closing + " END";
  }
  return subject.compose(pattern, arguments);
}

Improved improve_extraction(const Filter& filter, const Compared& compared) {
  Subject& subject = filter.subject;
  Path path;
  const Expr* column = compared.how == Comparison::Equal ? follow(unlabelled(compared.operand), path) : nullptr;
  const Expr& value = compared.value;
  const bool is_json = has_type(value, {type_oid::kJsonb});
  if (column == nullptr || path.empty() || (!is_json && !is_string(value)) || !compares_by_bytes(compared.test) ||
      std::ranges::any_of(path, has_control_character) || !is_indexed(*column, subject.facts, "gin") ||
      !can_search(*column, value, subject.facts)) {
    return std::nullopt;
  }
  if (const std::optional<std::string_view> text = text_of(value)) {
    return besides(is_json ? contains_constant(subject, *column, path, *text)
                           : contains_text(subject, *column, path, *text));
  }
  return besides(contains_value(subject, *column, path, value));
}

Improved improve_membership(const Filter& filter) {
  if (!is_membership(filter.test) || !compares_by_bytes(filter.test)) {
    return std::nullopt;
  }
  Subject& subject = filter.subject;
  const Expr& value = filter.test.args.front();
  const Expr& array = without_implicit_casts(filter.test.args.back());
  const Type* element = array.type->base->element;
  if (element == nullptr || (array.collation != nullptr && !array.collation->deterministic) ||
      !is_indexed(array, subject.facts, "gin") || !can_search(array, value, subject.facts)) {
    return std::nullopt;
  }
  const bool fits = value.type->oid == element->oid || (is_string(value) && element->oid == type_oid::kVarchar) ||
                    (is_integer(value) && element->oid == type_oid::kInt8);
  const std::optional<Expr> item =
      fits ? subject.compose.cast(typed(value), *subject.symbols.type(element->oid)) : std::nullopt;
  return item ? instead(subject.compose("{0} @> ARRAY[{1}]", {array, *item})) : std::nullopt;
}

}  // namespace

std::vector<Match> equality_to_containment(Subject& subject) {
  return improve_filters(subject, "A GIN index could not answer a test for equality; it now has a containment to find.",
                         [](const Filter& filter) {
                           Improved better = improve_membership(filter);
                           return better ? better : improve_comparison(filter, improve_extraction);
                         });
}

}  // namespace pgwhet::rewrite
