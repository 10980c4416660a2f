// Prints calls of functions, aggregates and window functions.

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <utility>

#include "sql/print/layout.hpp"
#include "sql/print/writer.hpp"

namespace pgwhet::sql::printing {
namespace {

// The functions that SQL spells with keywords, by name and number of arguments. A digit stands for that argument, and
// a digit after # for a text constant that is written as a keyword.
std::string_view syntax_pattern(const std::string& name, std::size_t arguments) {
  static const std::map<std::pair<std::string_view, std::size_t>, std::string_view> kPatterns{
      {{"btrim", 1}, "trim(0)"},
      {{"btrim", 2}, "trim(BOTH 1 FROM 0)"},
      {{"extract", 2}, "extract(#0 FROM 1)"},
      {{"is_normalized", 1}, "(0 IS NORMALIZED)"},
      {{"is_normalized", 2}, "(0 IS #1 NORMALIZED)"},
      {{"ltrim", 1}, "trim(LEADING FROM 0)"},
      {{"ltrim", 2}, "trim(LEADING 1 FROM 0)"},
      {{"normalize", 1}, "normalize(0)"},
      {{"normalize", 2}, "normalize(0, #1)"},
      {{"overlaps", 4}, "((0, 1) OVERLAPS (2, 3))"},
      {{"overlay", 3}, "overlay(0 PLACING 1 FROM 2)"},
      {{"overlay", 4}, "overlay(0 PLACING 1 FROM 2 FOR 3)"},
      {{"pg_collation_for", 1}, "COLLATION FOR (0)"},
      {{"position", 2}, "position(1 IN 0)"},
      {{"rtrim", 1}, "trim(TRAILING FROM 0)"},
      {{"rtrim", 2}, "trim(TRAILING 1 FROM 0)"},
      {{"substring", 2}, "substring(0 FROM 1)"},
      {{"substring", 3}, "substring(0 FROM 1 FOR 2)"},
      {{"system_user", 0}, "SYSTEM_USER"},
      {{"timezone", 1}, "0 AT LOCAL"},
      {{"timezone", 2}, "1 AT TIME ZONE 0"},
      {{"xmlexists", 2}, "XMLEXISTS(0 PASSING 1)"},
  };
  const auto found = kPatterns.find({name, arguments});
  return found == kPatterns.end() ? "" : found->second;
}

// A field of EXTRACT may also have been written as a string.
std::optional<std::string> as_keyword(const Expr& expr) {
  const auto* constant = expr.as<Constant>();
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c == '_'; };
  const bool is_word = constant != nullptr && constant->value && constant->literal.empty() &&
                       std::ranges::all_of(*constant->value, is_letter);
  return is_word ? constant->value : std::nullopt;
}

}  // namespace

std::optional<Printed> Writer::sql_syntax(const std::string& name, const std::vector<Expr>& args) {
  const std::string_view pattern = syntax_pattern(name, args.size());
  if (pattern.empty()) {
    return std::nullopt;
  }
  const bool infix = name == "timezone";
  Precedence needed = infix ? Precedence::Cast : Precedence::Operator;
  if (name == "xmlexists" || (name == "position" && (args.front().is<Collate>() || args.back().is<Collate>()))) {
    needed = Precedence::Call;
  }
  std::string result;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '#') {
      const Expr& word = args.at(pattern[++i] - '0');
      result += as_keyword(word).value_or(text(word));
    } else if (pattern[i] >= '0' && pattern[i] <= '9') {
      result += at_least(needed, args.at(pattern[i] - '0'));
    } else {
      result += pattern[i];
    }
  }
  return Printed{.text = std::move(result), .precedence = infix ? Precedence::AtTimeZone : Precedence::Call};
}

// The call with its arguments, and with what else goes inside its parentheses, before and after them.
std::string Writer::invocation(const Call& call, const std::vector<Expr>& args, std::string_view before,
                               std::string_view after) {
  if (!call.pieces.empty()) {
    std::string result;
    for (std::size_t i = 0; i < args.size(); ++i) {
      result += call.pieces.at(i) + at_least(Precedence::Call, args[i]);
    }
    // FORMAT belongs to the last argument, so it stays ahead of ORDER BY.
    constexpr std::string_view kFormat = " FORMAT JSON";
    const std::string& rest = call.pieces.back();
    const std::size_t split = rest.starts_with(kFormat) ? kFormat.size() : 0;
    return result + rest.substr(0, split) + std::string(after) + rest.substr(split);
  }

  std::vector<std::string> items;
  for (std::size_t i = 0; i < args.size(); ++i) {
    const bool last = i + 1 == args.size();
    if (const auto* array = args[i].as<ArrayOf>(); array != nullptr && array->from_list && last) {
      items.push_back(list(args[i].args));
      continue;
    }
    const bool named = !call.argument_names.empty() && !call.argument_names[i].empty();
    items.push_back((call.variadic && last ? "VARIADIC " : "") +
                    (named ? symbols_->quote(call.argument_names[i]) + " => " : "") + text(args[i]));
  }
  const bool qualified = call.qualified || (style_ == Style::Typed && !call.function->is_builtin());
  return symbols_->sql_name(*call.function, qualified) + "(" + std::string(before) + layout::filled_list(items) +
         std::string(after) + ")";
}

Printed Writer::write(const Expr& expr, const Call& call) {
  if (call.sql_syntax) {
    if (std::optional<Printed> special = sql_syntax(call.function->name, expr.args)) {
      return std::move(*special);
    }
  }
  return {.text = invocation(call, expr.args, "", "")};
}

Printed Writer::write(const Expr& expr, const Aggregate& aggregate) {
  const std::string order = aggregate.order_by.empty() ? "" : "ORDER BY " + sort_keys(aggregate.order_by);
  if (aggregate.within_group) {
    return {.text = invocation(aggregate.call, expr.args, "", "") + " WITHIN GROUP (" + order + ")" +
                    filter(aggregate.filter)};
  }
  const std::string_view before = aggregate.distinct ? "DISTINCT " : "";
  const std::string after = order.empty() ? "" : " " + order;
  return {.text =
              invocation(aggregate.call, expr.args, aggregate.star ? "*" : before, after) + filter(aggregate.filter)};
}

Printed Writer::write(const Expr& expr, const Grouping& /*grouping*/) {
  return {.text = "GROUPING(" + list(expr.args) + ")"};
}

Printed Writer::write(const Expr& expr, const WindowCall& call) {
  const Window& definition = block_->windows.at(call.window);
  return {.text = invocation(call.call, expr.args, call.star ? "*" : "", "") + filter(call.filter) + " OVER " +
                  (definition.name.empty() ? window(definition) : symbols_->quote(definition.name))};
}

std::string Writer::filter(const Box<Expr>& condition) {
  return condition ? " FILTER (WHERE " + text(*condition) + ")" : "";
}

std::string Writer::window(const Window& definition) {
  std::vector<std::string> parts;
  if (!definition.partition_by.empty()) {
    parts.push_back("PARTITION BY " + list(definition.partition_by));
  }
  if (!definition.order_by.empty()) {
    parts.push_back("ORDER BY " + sort_keys(definition.order_by));
  }
  if (const std::optional<Frame>& frame = definition.frame) {
    constexpr std::array kUnits{"RANGE ", "ROWS ", "GROUPS "};
    constexpr std::array kExclusions{"", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"};
    const std::string start = frame_bound(frame->start, frame->start_offset);
    parts.push_back(
        kUnits.at(static_cast<std::size_t>(frame->unit)) +
        (frame->between ? "BETWEEN " + start + " AND " + frame_bound(frame->end, frame->end_offset) : start) +
        kExclusions.at(static_cast<std::size_t>(frame->exclusion)));
  }
  return "(" + layout::spaced_or_stacked(parts) + ")";
}

std::string Writer::frame_bound(Frame::Bound bound, const std::optional<Expr>& offset) {
  constexpr std::array kWords{"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING", "UNBOUNDED FOLLOWING"};
  return (offset ? above(Precedence::In, *offset) : "") + kWords.at(static_cast<std::size_t>(bound));
}

std::string Writer::sort_keys(const std::vector<SortKey>& keys) {
  std::vector<std::string> items;
  items.reserve(keys.size());
  for (const SortKey& each : keys) {
    items.push_back(text(*each.expr) + direction(each));
  }
  return layout::filled_list(items);
}

std::string Writer::direction(const SortKey& key) const {
  std::string result = key.descending ? " DESC" : "";
  if (key.op->comparison != (key.descending ? Comparison::Greater : Comparison::Less)) {
    result = " USING " + operator_name(*key.op).text;
  }
  if (key.nulls_first != key.descending) {
    result += key.nulls_first ? " NULLS FIRST" : " NULLS LAST";
  }
  return result;
}

}  // namespace pgwhet::sql::printing
