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
//
// (doc ->> 'n')::int = 5 also holds for the strings '05' and ' 5', which no containment lists. All that follows from
// it, as from IS NOT NULL, is doc ? 'n'.

#include <algorithm>
#include <utility>

#include "rewrite/predicates/filters.hpp"
#include "rewrite/predicates/operands.hpp"
#include "rewrite/predicates/rules.hpp"

namespace pgwhet::rewrite {

using namespace sql;
using namespace predicates;

namespace {

// A key: by its name, or by an expression that gives it when the statement runs.
struct Step {
  std::string name;
  const Expr* computed = nullptr;
};
using Path = std::vector<Step>;

std::optional<Path> only_keys(const Path& steps) {
  const bool all_keys = std::ranges::none_of(steps, [](const Step& step) {
    return step.name.find_first_not_of("+-0123456789 \t\n\r\f\v") == std::string::npos || step.name == "NULL";
  });
  return all_keys && !steps.empty() ? std::optional(steps) : std::nullopt;
}

std::optional<Path> steps_of(std::span<const Expr> items) {
  Path steps;
  for (const Expr& item : items) {
    steps.push_back({.name = std::string(is_string(item) ? text_of(item).value_or("") : "")});
  }
  return only_keys(steps);
}

// The steps of a path that is written as an array.
std::optional<Path> steps_of(const Expr& array) {
  if (array.is<ArrayOf>()) {
    return steps_of(array.args);
  }
  const std::string_view text = text_of(array).value_or("");
  if (!text.starts_with('{') || text.find_first_of("\"{", 1) != std::string_view::npos) {
    return std::nullopt;
  }
  Path steps;
  for (std::size_t at = 1; at < text.size(); at += steps.back().name.size() + 1) {
    steps.push_back({.name = std::string(text.substr(at, text.find_first_of(",}", at) - at))});
  }
  return only_keys(steps);
}

// The keys by which an extraction goes into its first argument. Nothing if it is none, or may take a position.
std::optional<Path> steps_into(const Expr& expr) {
  if (const auto* opaque = expr.as<Opaque>(); opaque != nullptr && expr.args.size() > 1) {
    const bool subscripts = opaque->pieces.at(1) == "[" && has_type(expr.args.front(), {type_oid::kJsonb});
    return subscripts ? steps_of(std::span(expr.args).subspan(1)) : std::nullopt;
  }
  if (calls(expr, {"#>", "#>>", "jsonb_extract_path", "jsonb_extract_path_text"})) {
    return steps_of(expr.args.back());
  }
  if (!calls(expr, {"->", "->>", "jsonb_object_field", "jsonb_object_field_text"}) || !is_string(expr.args.back()) ||
      !is_given(expr.args.back())) {
    return std::nullopt;
  }
  const std::optional<std::string_view> name = text_of(expr.args.back());
  return Path{Step{.name = std::string(name.value_or("")), .computed = name ? nullptr : &expr.args.back()}};
}

// The column that an extraction starts from, or null. Adds the keys on the way from it.
const Expr* follow(const Expr& expr, Path& path) {
  const std::optional<Path> steps = steps_into(expr);
  if (!steps) {
    return unlabelled(expr).is<ColumnRef>() && has_type(expr, {type_oid::kJsonb}) ? &expr : nullptr;
  }
  const Expr* column = follow(expr.args.front(), path);
  path.insert(path.end(), steps->begin(), steps->end());
  return column;
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' '; });
}

struct Extraction {
  const Expr* column = nullptr;
  Path path;

  [[nodiscard]] bool is_constant() const {
    return std::ranges::all_of(path, [](const Step& step) { return step.computed == nullptr; });
  }
};

// From a column with a GIN index.
std::optional<Extraction> extraction_of(const Expr& expr, const Facts& facts) {
  Extraction found;
  found.column = follow(unlabelled(expr), found.path);
  return found.column != nullptr && !found.path.empty() &&
                 std::ranges::none_of(found.path, has_control_character, &Step::name) &&
                 is_indexed(*found.column, facts, "gin")
             ? std::optional(std::move(found))
             : std::nullopt;
}

Expr key_of(const Step& step, Symbols& symbols) {
  return step.computed != nullptr ? typed(*step.computed) : make_constant(symbols.type(type_oid::kText), step.name);
}

std::optional<Expr> either(const std::optional<Expr>& one, const std::optional<Expr>& other) {
  return one && other ? std::optional(make_logic(Logic::Or, {*one, *other})) : std::nullopt;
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
  for (const Step& step : path) {
    document += "{" + json_string(step.name) + ": ";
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
  return either(as_string, contains_constant(subject, column, path, text));
}

std::optional<Expr> contains_value(Subject& subject, const Expr& column, const Path& path, const Expr& value) {
  std::vector<Expr> arguments{column, typed(value)};
  std::string opening;
  for (const Step& step : path) {
    // A key that is NULL would be an error here.
    const std::string key = "{" + std::to_string(arguments.size()) + "}";
    opening += "jsonb_build_object(" + (step.computed != nullptr ? "coalesce(" + key + ", '')" : key) + ", ";
    arguments.push_back(key_of(step, subject.symbols));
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
  const Expr& value = compared.value;
  const bool is_json = has_type(value, {type_oid::kJsonb});
  const std::optional<Extraction> from =
      compared.how == Comparison::Equal ? extraction_of(compared.operand, subject.facts) : std::nullopt;
  if (!from || (!is_json && !is_string(value)) || !compares_by_bytes(compared.test) ||
      !can_search(*from->column, value, subject.facts)) {
    return std::nullopt;
  }
  if (const std::optional<std::string_view> text = text_of(value); text && from->is_constant()) {
    return besides(is_json ? contains_constant(subject, *from->column, from->path, *text)
                           : contains_text(subject, *from->column, from->path, *text));
  }
  return besides(contains_value(subject, *from->column, from->path, value));
}

// doc -> 'tags' @> value. Only at the top does an array contain a scalar, so further down that needs brackets.
Improved improve_inner_containment(const Filter& filter) {
  Subject& subject = filter.subject;
  const Expr& value = filter.test.args.back();
  const std::optional<Extraction> from = extraction_of(filter.test.args.front(), subject.facts);
  if (!from || !has_type(value, {type_oid::kJsonb}) || !can_search(*from->column, value, subject.facts)) {
    return std::nullopt;
  }
  const std::string_view text = text_of(value).value_or("");
  if (from->is_constant() && (text.starts_with('{') || text.starts_with('['))) {
    return besides(contains_constant(subject, *from->column, from->path, text));
  }
  const std::optional<Expr> listed = subject.compose("jsonb_build_array({0})", {typed(value)});
  return listed ? besides(either(contains_value(subject, *from->column, from->path, value),
                                 contains_value(subject, *from->column, from->path, *listed)))
                : std::nullopt;
}

// For IS NOT NULL, and for a comparison of a cast.
Improved require_key(const Filter& filter) {
  const Expr& test = filter.test;
  const Expr* operand = test.is(Test::IsNotNull) ? &test.args.front() : nullptr;
  for (const Compared& compared : readings(test)) {
    const Expr& side = unlabelled(compared.operand);
    const Function* cast = side.is<Cast>() ? function_of(side) : nullptr;
    if (side.is<Cast>() && side.type->is_builtin() && (cast == nullptr || cast->is_builtin()) &&
        is_fixed(compared.value)) {
      operand = &side.args.front();
    }
  }
  const std::optional<Extraction> from =
      operand != nullptr ? extraction_of(*operand, filter.subject.facts) : std::nullopt;
  return from ? besides(filter.subject.compose("{0} ? {1}",
                                               {*from->column, key_of(from->path.front(), filter.subject.symbols)}))
              : std::nullopt;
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

Improved improve(const Filter& filter) {
  if (calls(filter.test, {"@>"})) {
    return improve_inner_containment(filter);
  }
  Improved better = improve_membership(filter);
  if (!better) {
    better = improve_comparison(filter, improve_extraction);
  }
  return better ? better : require_key(filter);
}

}  // namespace

std::vector<Match> equality_to_containment(Subject& subject) {
  return improve_filters(subject, "A GIN index could not answer a test; it now has a containment or a key to find.",
                         improve);
}

}  // namespace pgwhet::rewrite
