#include "verify/errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "sql/tree/build.hpp"
#include "sql/tree/compare.hpp"
#include "verify/errors/hazards.hpp"
#include "verify/errors/operands.hpp"

namespace pgwhet::verify {
namespace {

using Clock = std::chrono::steady_clock;
using errors::Hazard;

std::string describe(const sql::Expr& node) {
  if (const auto* operation = node.as<sql::Operation>()) {
    return fmt::format("the operator {} on {}", operation->op->name, node.args.front().type->sql);
  }
  if (const sql::Call* call = sql::call_of(node)) {
    return fmt::format("the function {}", call->function->name);
  }
  if (node.is<sql::Cast>()) {
    return fmt::format("a cast from {} to {}", node.args.front().type->sql, node.type->sql);
  }
  if (node.is<sql::ColumnRef>()) {
    return "a computed column";
  }
  return node.is<sql::Subquery>() ? "a subquery used as a value" : "an expression";
}

// Removes the hazards whose operands the prover shows to be the original's.
void settle_by_proof(sql::Binder& binder, const sql::Query& original, const sql::Query& candidate,
                     std::vector<Hazard>& open, Clock::time_point deadline) {
  for (const errors::Stage stage : {errors::Stage::Result, errors::Stage::Rows}) {
    const std::optional<errors::OperandQueries> queries = errors::operand_queries(original, candidate, stage);
    const auto is_settled = [&](const Hazard& hazard) { return queries && queries->settled.contains(hazard.node); };
    const auto time_left = std::chrono::duration_cast<std::chrono::milliseconds>(deadline - Clock::now());
    if (time_left.count() > 0 && std::ranges::any_of(open, is_settled) &&
        prove_same_rows(binder, queries->original, queries->candidate, {.time_limit = time_left}).proved) {
      std::erase_if(open, is_settled);
    }
  }
}

}  // namespace

ProofOutcome prove_no_new_errors(sql::Binder& binder, const sql::Query& original, const sql::Query& candidate,
                                 std::chrono::milliseconds time_limit) {
  if (!errors::may_have_hazards(candidate) || sql::same(original, candidate)) {
    return {.proved = true};
  }
  const Clock::time_point deadline = Clock::now() + time_limit;
  try {
    errors::TermPool pool(deadline);
    errors::Expansion expansion(pool, binder);
    std::vector<Hazard> open = errors::list_hazards(pool, expansion, candidate);
    const std::vector<Hazard> known = open.empty() ? open : errors::list_hazards(pool, expansion, original);
    std::erase_if(open, [&](const Hazard& hazard) {
      return std::ranges::any_of(known, [&](const Hazard& each) { return errors::covers(pool, each, hazard); });
    });
    if (!open.empty()) {
      settle_by_proof(binder, original, candidate, open, deadline);
    }
    if (open.empty()) {
      return {.proved = true};
    }
    const bool is_new =
        std::ranges::none_of(known, [&](const Hazard& each) { return each.term->shape == open.front().term->shape; });
    return {.why_not = fmt::format("{} can fail, {}", describe(*open.front().node),
                                   is_new ? "and the other statement does not apply it to the same operands"
                                          : "and may meet rows that the other statement keeps from it")};
  } catch (const errors::GaveUp& reason) {
    return {.why_not = fmt::format("the error check gave up: {}", reason.what())};
  }
}

}  // namespace pgwhet::verify
