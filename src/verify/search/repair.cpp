#include "verify/search/repair.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "verify/search/evaluate.hpp"

namespace pgwhet::verify::search {
namespace {

// Where a term should get to: to a value, or past it in a direction.
struct Aim {
  Datum value;
  int direction = 0;
  bool strict = false;

  [[nodiscard]] Aim at(Number position, bool reversed = false) const {
    return {.value = Datum::of(position), .direction = reversed ? -direction : direction, .strict = strict};
  }
};

struct Move {
  CellId cell = 0;
  Value value;
};

// The first multiple of `unit` that meets the aim.
Number on_grid(const Aim& aim, Number unit) {
  const Number steps = *aim.value.number / unit;
  const Number nearest = std::round(steps);
  if (aim.direction == 0 || std::abs(steps - nearest) < 0.01L) {
    return (nearest + (aim.strict ? aim.direction : 0)) * unit;
  }
  return (aim.direction > 0 ? std::ceil(steps) : std::floor(steps)) * unit;
}

// Works a term backwards, from the value wanted to one cell that can bring it about.
class Inverter {
 public:
  Inverter(Draft& draft, Palette& palette) : draft_(draft), palette_(palette), random_(palette.random) {}

  // A wide move leaves room to spare, for what the goals do not know of.
  std::optional<Move> propose(TermId condition, bool wide) {
    wide_ = wide;
    return make(condition, true);
  }

 private:
  bool has_cell(TermId id) {
    const Term& term = draft_.terms[id];
    return term.op == Op::Cell || std::ranges::any_of(term.args, [this](TermId arg) { return has_cell(arg); });
  }

  // Of an argument that can change, and by preference one that is in the way.
  template <typename InTheWay>
  std::optional<std::size_t> pick_argument(const Term& term, InTheWay in_the_way) {
    std::optional<std::size_t> chosen;
    const std::size_t start = random_.below(term.args.size());
    for (std::size_t i = 0; i < term.args.size(); ++i) {
      const std::size_t index = (start + i) % term.args.size();
      if (has_cell(term.args[index])) {
        if (in_the_way(evaluate(draft_, term.args[index]))) {
          return index;
        }
        chosen = chosen.value_or(index);
      }
    }
    return chosen;
  }

  std::optional<std::size_t> pick_operand(const Term& term) {
    return pick_argument(term, [](const Datum& datum) { return !datum.number || !std::isfinite(*datum.number); });
  }

  std::optional<Move> make(TermId id, bool want) {
    const Term& term = draft_.terms[id];
    switch (term.op) {
      case Op::Not:
        return make(term.args[0], !want);
      case Op::And:
      case Op::Or: {
        const auto index = pick_argument(
            term, [&](const Datum& datum) { return datum.is_null() || (want ? is_false(datum) : is_true(datum)); });
        return index ? make(term.args[*index], want) : std::nullopt;
      }
      case Op::IsNull:
        return want ? push(term.args[0], {.value = Datum::null()}) : stir(term.args[0]);
      case Op::Like:
        return want ? match(term) : stir(term.args[0]);
      case Op::Less:
      case Op::LessOrEqual:
      case Op::Equal:
        return relate(term, want);
      default:
        return push(id, {.value = Datum::of(want ? 1 : 0)});
    }
  }

  std::optional<Move> relate(const Term& term, bool want) {
    const std::optional<std::size_t> side = pick_argument(term, [](const Datum& datum) { return datum.is_null(); });
    if (!side) {
      return std::nullopt;
    }
    Aim aim{.value = evaluate(draft_, term.args[1 - *side])};
    if (!aim.value.is_known()) {
      return stir(term.args[*side]);
    }
    if (term.op == Op::Equal) {
      aim.direction = want ? 0 : random_.sign();
      aim.strict = !want;
    } else {
      aim.direction = (*side == 0) == want ? -1 : 1;
      aim.strict = (term.op == Op::Less) == want;
    }
    return push(term.args[*side], aim);
  }

  std::optional<Move> match(const Term& like) {
    const Datum pattern = evaluate(draft_, like.args[1]);
    if (!pattern.is_known()) {
      return stir(like.args[1]);
    }
    Datum example{.state = Datum::State::Known};
    for (std::size_t i = 0; i < pattern.text.size(); ++i) {
      const char c = pattern.text[i];
      if (c == '%' || c == '_') {
        example.text += c == '%' ? random_.one_of({"", "", "z", "A", "é"}) : random_.one_of({"x", "_"});
      } else {
        i += c == '\\' && i + 1 < pattern.text.size() ? 1 : 0;
        example.text += pattern.text[i];
      }
    }
    return push(like.args[0], {.value = std::move(example)});
  }

  // Where there is no way to work backwards.
  std::optional<Move> stir(TermId id) {
    const std::vector<CellId> cells = draft_.cells_in(id);
    if (cells.empty()) {
      return std::nullopt;
    }
    const CellId cell = random_.pick(cells);
    const Shape& shape = *draft_.cells[cell].shape;
    const Datum& now = draft_.cells[cell].datum;
    if (now.is_known() && random_.chance(0.5)) {
      return Move{cell, palette_.nudge(shape, now.text)};
    }
    return Move{cell, simple_value(shape, random_.below(random_.one_of<std::size_t>({3, 100})), palette_.style)};
  }

  std::optional<Move> push(TermId id, const Aim& aim) {
    const Term& term = draft_.terms[id];
    if (term.op == Op::Cell) {
      return set(draft_.root(term.cell), aim);
    }
    if (term.op == Op::If) {
      const bool holds = is_true(evaluate(draft_, term.args[0]));
      const TermId taken = term.args[holds ? 1 : 2];
      return has_cell(taken) && random_.chance(0.8) ? push(taken, aim) : make(term.args[0], !holds);
    }
    if (term.op >= Op::Less && aim.value.number) {
      return make(id, is_true(aim.value));
    }
    const bool only_passes_on = term.op == Op::Least || term.op == Op::Greatest || term.op == Op::Coalesce;
    const std::optional<std::size_t> index = pick_operand(term);
    if (!index) {
      return std::nullopt;
    }
    if (term.op == Op::Coalesce && random_.chance(0.3)) {
      return push(term.args[0], {.value = Datum::null()});
    }
    if (only_passes_on || aim.value.is_null()) {
      return push(term.args[*index], aim);
    }
    const std::optional<Aim> inner = aim.value.number ? invert(id, *index, aim) : std::nullopt;
    return inner ? push(term.args[*index], *inner) : stir(term.args[*index]);
  }

  // What one operand must be for the term to meet the aim.
  std::optional<Aim> invert(TermId id, std::size_t index, const Aim& aim) {
    const Term& term = draft_.terms[id];
    const Number goal = *aim.value.number;
    const Number own = evaluate(draft_, term.args[index]).number.value_or(0);
    const Number other = term.args.size() == 2 ? evaluate(draft_, term.args[1 - index]).number.value_or(0) : 0;
    switch (term.op) {
      case Op::Add: {
        const std::optional<Number> sum = evaluate(draft_, id).number;
        return sum ? std::optional(aim.at(goal - *sum + own)) : std::nullopt;
      }
      case Op::Subtract:
        return index == 0 ? aim.at(goal + other) : aim.at(other - goal, true);
      case Op::Multiply:
        return other == 0 ? std::nullopt : std::optional(aim.at(goal / other, other < 0));
      case Op::Divide:
        if (index == 0) {
          return aim.at(goal * other, other < 0);
        }
        return goal == 0 ? std::nullopt : std::optional(aim.at(other / goal, other > 0));
      case Op::Modulo: {
        const Number turns = other * random_.one_of<Number>({0, 1, 2, -1, -2});
        return index == 0 ? std::optional(aim.at(goal + turns)) : std::nullopt;
      }
      case Op::Abs:
        return random_.chance(0.5) ? aim : aim.at(-goal, true);
      case Op::Field:
        return move_to_field(term.field, own, on_grid(aim, 1));
      case Op::Length: {
        const auto length = static_cast<std::size_t>(std::fmin(std::fmax(on_grid(aim, 1), 0), 5000));
        return Aim{.value = {.state = Datum::State::Known, .text = std::string(length, 'a')}};
      }
      case Op::Deviation:
        return aim.direction > 0 ? std::optional(aim.at(own * 10 + goal * 3)) : std::nullopt;
      default:
        return unround(term, aim);
    }
  }

  // One end of the range that rounds to the aim.
  Aim unround(const Term& term, const Aim& aim) {
    const Number result = on_grid(aim, term.unit);
    const int side = aim.direction != 0 ? -aim.direction : random_.sign();
    const bool is_outer_end = result * side >= 0;
    bool is_open = side > 0;
    Number reach = is_open ? term.unit : 0;
    if (term.op != Op::Floor) {
      is_open = is_outer_end;
      reach = term.op == Op::Round ? term.unit / 2 : term.unit * static_cast<int>(is_outer_end);
    }
    return {.value = Datum::of(result + side * reach), .direction = -side, .strict = is_open};
  }

  // The first or the last moment of a stretch of time in which the field has this value.
  std::optional<Aim> move_to_field(Field field, Number moment, Number wanted) {
    constexpr int kMostSteps = 800;
    const Number stride = field == Field::Hour ? kHour : kDay;
    const int side = random_.sign();
    if (!std::isfinite(moment) || !std::isfinite(wanted)) {
      return std::nullopt;
    }
    if (field == Field::Year) {
      moment += (wanted - field_of(field, moment) - side) * 365.2425L * kDay;
    }
    moment = std::floor(moment / stride) * stride;
    for (int step = 0; step < kMostSteps; ++step) {
      if (field_of(field, moment) == wanted && field_of(field, moment + side * stride) != wanted) {
        return Aim{.value = Datum::of(side > 0 ? moment + stride : moment), .direction = -side, .strict = side > 0};
      }
      moment += side * stride;
    }
    return std::nullopt;
  }

  Number with_room(const Cell& cell, Number position, int direction) {
    const Shape& shape = *cell.shape;
    const Number stride = shape.is_moment() ? kDay : 1;
    if (cell.is_key && random_.chance(0.7)) {
      return position + direction * stride * static_cast<Number>(cell.ordinal);  // Keys must not all meet there.
    }
    if (!wide_) {
      return position;
    }
    const auto factor = static_cast<Number>(2 + random_.below(9));
    if (shape.is_number() && position > 0) {
      return direction > 0 ? position * factor : std::min(position, std::max(position / factor, 1.0L));
    }
    return position + direction * stride * factor;
  }

  std::optional<Move> set(CellId id, const Aim& aim) {
    const Cell& cell = draft_.cells[id];
    const Shape& shape = *cell.shape;
    const Datum& value = aim.value;
    if (value.is_null()) {
      return cell.nullable ? std::optional(Move{.cell = id}) : std::nullopt;
    }
    const bool is_number = value.number && std::isfinite(*value.number) && shape.is_on_a_line();
    const bool keeps_text = value.shape != nullptr && value.shape->kind == shape.kind && !shape.is_moment();
    if (is_number && aim.direction != 0) {
      return Move{id, palette_.at(shape, with_room(cell, on_grid(aim, shape.unit), aim.direction))};
    }
    if (is_number && !keeps_text) {
      const bool is_instant = value.shape != nullptr && value.shape->kind == Kind::TimestampTz;
      return Move{id, is_instant && shape.kind == Kind::TimestampTz && random_.chance(0.5)
                          ? value.text
                          : palette_.at(shape, *value.number)};
    }
    const std::string text = value.number && value.text.empty() ? text_at({}, *value.number) : value.text;
    if (!aim.strict && (aim.direction == 0 || !wide_)) {
      return Move{id, fit(shape, text)};
    }
    return Move{
        id, random_.chance(0.5) ? palette_.nudge(shape, text) : simple_value(shape, random_.below(30), palette_.style)};
  }

  Draft& draft_;
  Palette& palette_;
  Random& random_;
  bool wide_ = false;
};

class Repairer {
 public:
  Repairer(Draft& draft, Palette& palette, const Deadline& deadline)
      : draft_(draft), palette_(palette), inverter_(draft, palette), goals_of_(draft.cells.size()) {
    for (std::size_t goal = 0; goal < draft.goals.size(); ++goal) {
      deadline.check();
      for (const CellId cell : draft.cells_in(draft.goals[goal].condition)) {
        goals_of_[cell].push_back(goal);
      }
      met_.push_back(is_met(draft, draft.goals[goal]));
    }
  }

  std::vector<Goal> run(const Deadline& deadline) {
    constexpr int kPasses = 10;
    std::vector<std::size_t> order(met_.size());
    std::ranges::generate(order, [next = std::size_t{0}]() mutable { return next++; });
    std::vector<Goal> unmet;
    for (int pass = 0; pass < kPasses && (pass == 0 || !unmet.empty()); ++pass) {
      palette_.random.shuffle(order);
      for (const std::size_t goal : order) {
        deadline.check();
        const bool is_wish = draft_.goals[goal].rank == Goal::Rank::Wish;
        const bool seeks_boundary = pass == 0 && palette_.style.tight && draft_.goals[goal].rank != Goal::Rank::Rule;
        if ((!met_[goal] && (pass < 2 || !is_wish)) || (seeks_boundary && palette_.random.chance(0.7))) {
          improve(goal);
        }
      }
      unmet.clear();
      for (std::size_t goal = 0; goal < met_.size(); ++goal) {
        if (!met_[goal] && draft_.goals[goal].rank != Goal::Rank::Wish) {
          unmet.push_back(draft_.goals[goal]);
        }
      }
    }
    return unmet;
  }

 private:
  // The last try may also go sideways, which passes the trouble on to a goal that has other cells to move.
  void improve(std::size_t goal) {
    constexpr int kTries = 3;
    for (int attempt = 1; attempt <= kTries; ++attempt) {
      const bool wide = !palette_.style.tight && attempt == 1;
      if (const std::optional<Move> move = inverter_.propose(draft_.goals[goal].condition, wide)) {
        if (try_move(*move, attempt == kTries || met_[goal] ? 0 : 1) && met_[goal]) {
          return;
        }
      }
    }
  }

  bool try_move(const Move& move, int least_gain) {
    Cell& cell = draft_.cells[move.cell];
    if (!move.value && !cell.nullable) {
      return false;
    }
    Datum before = std::exchange(cell.datum, Datum::of(*cell.shape, move.value));
    std::vector<std::size_t> changed;
    int gain = 0;
    for (const std::size_t goal : goals_of_[move.cell]) {
      if (is_met(draft_, draft_.goals[goal]) != met_[goal]) {
        changed.push_back(goal);
        gain += static_cast<int>(draft_.goals[goal].rank) * (met_[goal] ? -1 : 1);
      }
    }
    if (gain < least_gain) {
      cell.datum = std::move(before);
      return false;
    }
    for (const std::size_t goal : changed) {
      met_[goal] = !met_[goal];
    }
    return true;
  }

  Draft& draft_;
  Palette& palette_;
  Inverter inverter_;
  std::vector<std::vector<std::size_t>> goals_of_;  // By cell.
  std::vector<bool> met_;
};

}  // namespace

std::vector<Goal> repair(Draft& draft, Palette& palette, const Deadline& deadline) {
  return Repairer(draft, palette, deadline).run(deadline);
}

}  // namespace pgwhet::verify::search
