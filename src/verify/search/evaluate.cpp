#include "verify/search/evaluate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pgwhet::verify::search {
namespace {

Datum truth(bool holds) { return Datum::of(holds ? 1 : 0); }

// Below, at or above 0. NaN is the greatest number, and binary fractions miss decimal ones by a little.
int compare(const Datum& a, const Datum& b) {
  if (!a.number || !b.number) {
    return a.text.compare(b.text);
  }
  const Number x = *a.number;
  const Number y = *b.number;
  if (std::isnan(x) || std::isnan(y)) {
    return static_cast<int>(std::isnan(x)) - static_cast<int>(std::isnan(y));
  }
  if (x == y || std::abs(x - y) < 1e-8L) {
    return 0;
  }
  return x < y ? -1 : 1;
}

// Goes back only to the last %, which is enough.
bool is_like(const std::string& text, const std::string& pattern) {
  std::size_t t = 0;
  std::size_t p = 0;
  std::optional<std::pair<std::size_t, std::size_t>> retry;
  while (t < text.size()) {
    const std::size_t width = p + 1 < pattern.size() && pattern[p] == '\\' ? 2 : 1;
    if (p < pattern.size() && pattern[p] == '%') {
      retry = {t, ++p};
    } else if (p < pattern.size() && (pattern[p] == '_' || pattern[p + width - 1] == text[t])) {
      ++t;
      p += width;
    } else if (retry) {
      t = ++retry->first;
      p = retry->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', p) == std::string::npos;
}

Datum deviation(const std::vector<Number>& x) {
  const auto count = static_cast<Number>(x.size());
  const Number mean = std::reduce(x.begin(), x.end()) / count;
  const Number squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0L) - count * mean * mean;
  return x.size() < 2 ? Datum::null() : Datum::of(std::sqrt(std::abs(squares) / (count - 1)));
}

Datum compute(const Term& term, const std::vector<Number>& x) {
  switch (term.op) {
    case Op::Add:
      return Datum::of(std::reduce(x.begin(), x.end()));
    case Op::Subtract:
      return Datum::of(x[0] - x[1]);
    case Op::Multiply:
      return Datum::of(x[0] * x[1]);
    case Op::Divide:
      return x[1] == 0 ? Datum::null() : Datum::of(x[0] / x[1]);
    case Op::Modulo:
      return x[1] == 0 ? Datum::null() : Datum::of(std::fmod(x[0], x[1]));
    case Op::Abs:
      return Datum::of(std::abs(x[0]));
    case Op::Floor:
      return Datum::of(std::floor(x[0] / term.unit) * term.unit);
    case Op::Round:
      return Datum::of(std::round(x[0] / term.unit) * term.unit);
    case Op::Truncate:
      return Datum::of(std::trunc(x[0] / term.unit) * term.unit);
    case Op::Field:
      return Datum::of(field_of(term.field, x[0]));
    case Op::Deviation:
      return deviation(x);
    default:
      return truth(x[0] == 0);  // Op::Not
  }
}

// `decisive` settles it: false for AND, true for OR.
Datum connect(Draft& draft, const Term& term, bool decisive) {
  Datum result = truth(!decisive);
  for (const TermId arg : term.args) {
    Datum datum = evaluate(draft, arg);
    if (decisive ? is_true(datum) : is_false(datum)) {
      return datum;
    }
    // An unknown conjunct must not hide a NULL one, nor a NULL disjunct an unknown one.
    if (!datum.is_known() && (result.is_known() || datum.is_null() != decisive)) {
      result = std::move(datum);
    }
  }
  return result;
}

Datum choose(Draft& draft, const Term& term) {
  Datum chosen = Datum::null();
  for (const TermId arg : term.args) {
    Datum datum = evaluate(draft, arg);
    if (datum.state == Datum::State::Unknown || (term.op == Op::Coalesce && datum.is_known())) {
      return datum;
    }
    if (datum.is_known() && (chosen.is_null() || (compare(datum, chosen) < 0) == (term.op == Op::Least))) {
      chosen = std::move(datum);
    }
  }
  return chosen;
}

Datum relate(Draft& draft, const Term& term) {
  const Datum a = evaluate(draft, term.args[0]);
  const Datum b = evaluate(draft, term.args[1]);
  if (!a.is_known() || !b.is_known()) {
    return a.is_null() || b.is_null() ? Datum::null() : Datum();
  }
  switch (term.op) {
    case Op::Less:
      return truth(compare(a, b) < 0);
    case Op::LessOrEqual:
      return truth(compare(a, b) <= 0);
    case Op::Equal:
      return truth(compare(a, b) == 0);
    default:
      return truth(is_like(a.text, b.text));
  }
}

Datum evaluate_strict(Draft& draft, const Term& term) {
  std::vector<Number> numbers;
  for (const TermId arg : term.args) {
    const Datum datum = evaluate(draft, arg);
    if (!datum.number) {
      return datum.is_null() ? Datum::null() : Datum();
    }
    numbers.push_back(*datum.number);
  }
  return compute(term, numbers);
}

}  // namespace

Datum evaluate(Draft& draft, TermId id) {
  const Term& term = draft.terms[id];
  switch (term.op) {
    case Op::Constant:
      return term.datum;
    case Op::Cell:
      return draft.cell(term.cell).datum;
    case Op::Least:
    case Op::Greatest:
    case Op::Coalesce:
      return choose(draft, term);
    case Op::If:
      return evaluate(draft, term.args[is_true(evaluate(draft, term.args[0])) ? 1 : 2]);
    case Op::Less:
    case Op::LessOrEqual:
    case Op::Equal:
    case Op::Like:
      return relate(draft, term);
    case Op::IsNull: {
      const Datum datum = evaluate(draft, term.args[0]);
      return datum.state == Datum::State::Unknown ? datum : truth(datum.is_null());
    }
    case Op::Length: {
      const Datum datum = evaluate(draft, term.args[0]);
      return datum.is_known() ? Datum::of(static_cast<Number>(datum.text.size())) : datum;
    }
    case Op::And:
    case Op::Or:
      return connect(draft, term, term.op == Op::Or);
    default:
      return evaluate_strict(draft, term);
  }
}

bool is_met(Draft& draft, const Goal& goal) {
  const Datum datum = evaluate(draft, goal.condition);
  return datum.is_null() ? goal.rank == Goal::Rank::Rule : !is_false(datum);
}

}  // namespace pgwhet::verify::search
