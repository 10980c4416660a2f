#include "verify/real_data.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "db/error.hpp"
#include "measure/rows/leeway.hpp"
#include "measure/rows/match.hpp"
#include "measure/rows/sample.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/walk.hpp"
#include "sql/views.hpp"

namespace pgwhet::verify {
namespace {

using measure::Candidate;
using measure::Match;
using measure::Outcome;
using Mismatch = Match::Mismatch;

constexpr double kFewestSampledRows = 100;
constexpr double kSampleShareOfTime = 0.1;

// Whether each run gives the same rows, as far as can be seen.
bool is_repeatable(sql::Binder& binder, const sql::Query& query) {
  for (const sql::Query* block : sql::all_blocks(query)) {
    for (const sql::Relation* relation : sql::relations_of(*block)) {
      if (!sql::is_view(*relation)) {
        continue;
      }
      const std::optional<sql::Query> view = sql::open_view(binder, *relation->as<sql::TableScan>()->table);
      if (!view || !is_repeatable(binder, *view)) {
        return false;
      }
    }
  }
  return sql::Facts(query).is_repeatable(query).has_value();
}

// A data exception, a subquery with several rows, or a function's RAISE; not a lack of rights or of memory.
bool comes_from_the_data(const measure::Timed& run) {
  return run.sqlstate.starts_with("21") || run.sqlstate.starts_with("22") || run.sqlstate.starts_with("P0");
}

class Comparer {
 public:
  Comparer(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b, const RealDataOptions& options)
      : binder_(&binder),
        a_{.statement = std::make_shared<const sql::Statement>(a)},
        b_{.statement = std::make_shared<const sql::Statement>(b)},
        values_only_(options.values_only),
        runner_(binder.mirror().target(), options.parameter_sets, options.time_limit) {}

  RealDataOutcome compare() && {
    try {
      compare_on_samples();
      for (const db::Parameters& parameters : runner_.parameter_sets()) {
        if (outcome_.difference.empty()) {
          compare_in_full(parameters);
        }
      }
    } catch (const db::ServerError& error) {
      note(fmt::format("The comparison on real data stopped: {}.", error.what()));
    }
    return std::move(outcome_);
  }

 private:
  void note(std::string text) {
    if (!text.empty() && std::ranges::find(outcome_.notes, text) == outcome_.notes.end()) {
      outcome_.notes.push_back(std::move(text));
    }
  }

  void compare_on_samples() {
    if (!a_.statement->tree || !b_.statement->tree) {
      return;
    }
    const measure::Sampler sampler(*a_.statement->tree, *b_.statement->tree);
    for (int seed = 0; const double share : {0.01, 0.1}) {
      const double rows = share * sampler.most_rows();
      if (rows < kFewestSampledRows || !sampler.is_faithful()) {
        continue;
      }
      const std::optional<Candidate> a = sampler.apply(*binder_, *a_.statement->tree, rows, ++seed);
      const std::optional<Candidate> b = sampler.apply(*binder_, *b_.statement->tree, rows, seed);
      for (const db::Parameters& parameters : runner_.parameter_sets()) {
        if (!a || !b || !outcome_.difference.empty()) {
          return;
        }
        const db::Milliseconds patience = runner_.time_left() * kSampleShareOfTime / runner_.set_count();
        take_in(match_rows(runner_, *binder_, *a, *b, parameters, {patience, patience}),
                fmt::format("a sample of {}", fmt::join(sampler.describe(rows), ", ")));
      }
    }
  }

  void compare_in_full(const db::Parameters& parameters) {
    const Match match = match_rows(runner_, *binder_, a_, b_, parameters, {runner_.timeout()});
    if (match.reference.outcome == Outcome::Failed) {
      const Match reversed = match_rows(runner_, *binder_, b_, a_, parameters, {runner_.timeout()});
      take_in_error(match.reference, "first",
                    reversed.reference.finished() && reversed.candidate.outcome == Outcome::Failed);
    } else if (match.candidate.outcome == Outcome::Failed) {
      take_in_error(match.candidate, "second", true);
    } else if (match.verdict == Match::Verdict::NoVerdict) {
      note(fmt::format("The comparison on all of the real data got no verdict: {}.", match.remark));
    } else if (!take_in(match, "all of the real data")) {
      note("Time ran out before the statements were compared on all of the real data.");
    }
  }

  // The server's message is left out, since it can quote a row.
  void take_in_error(const measure::Timed& failed, std::string_view which, bool other_succeeds) {
    if (other_succeeds && !values_only_ && comes_from_the_data(failed)) {
      ++outcome_.databases;
      outcome_.difference =
          fmt::format("on the real data only the {} statement fails, with SQLSTATE {}", which, failed.sqlstate);
    } else {
      note(fmt::format("The {} statement fails on the real data, with SQLSTATE {}.", which, failed.sqlstate));
    }
  }

  // False if there were not two results to compare.
  bool take_in(const Match& match, const std::string& data) {
    if (match.verdict != Match::Verdict::Same && match.mismatch == Mismatch::None) {
      return false;
    }
    ++outcome_.databases;
    outcome_.databases_with_rows += match.rows > 0 ? 1 : 0;
    if (match.verdict == Match::Verdict::Same) {
      note(match.remark);
    } else if (is_real(match.mismatch)) {
      outcome_.difference =
          fmt::format("on {} they give {}", data,
                      match.mismatch == Mismatch::Count ? "different numbers of rows" : "different results");
    } else {
      outcome_.doubtful = true;
      note(fmt::format("On {} the results differ, but perhaps only in what the statements leave open.", data));
    }
    return true;
  }

  // Whether no choice that is left to the server can explain it.
  bool is_real(Mismatch mismatch) {
    const std::optional<sql::Query>& a = a_.statement->tree;
    const std::optional<sql::Query>& b = b_.statement->tree;
    if (!a || !b || mismatch == Mismatch::Order) {
      return false;
    }
    const auto is_settled = [&](sql::Query query) {
      if (mismatch != Mismatch::Text) {
        query.limit = query.offset = std::nullopt;  // Which rows these keep changes neither a count nor a probe.
      }
      const auto has_leeway = [&](const sql::Output& output) {
        return mismatch == Mismatch::Text && measure::leeway_of(query, output.expr) != measure::Leeway::None;
      };
      return is_repeatable(*binder_, query) && std::ranges::none_of(query.outputs, has_leeway);
    };
    // Results are compared as text, in which equal values can differ.
    const auto is_spelled_alike = [](const sql::Output& x, const sql::Output& y) {
      return x.expr.type->base->oid == y.expr.type->base->oid && x.expr.type->base->oid != sql::type_oid::kNumeric;
    };
    const bool text_counts = !values_only_ || std::ranges::equal(a->outputs, b->outputs, is_spelled_alike);
    return (mismatch == Mismatch::Count || text_counts) && is_settled(*a) && is_settled(*b);
  }

  sql::Binder* binder_;
  Candidate a_;
  Candidate b_;
  bool values_only_;
  measure::Runner runner_;
  RealDataOutcome outcome_;
};

}  // namespace

RealDataOutcome compare_on_real_data(sql::Binder& binder, const sql::Statement& a, const sql::Statement& b,
                                     const RealDataOptions& options) {
  if (a.parameter_types.size() != b.parameter_types.size()) {
    return {.notes = {"Real data was not used: the statements take different numbers of parameters."}};
  }
  if (!a.parameter_types.empty() && options.parameter_sets.empty()) {
    return {.notes = {"Real data was not used: give values for $n on a line such as -- params: '42', NULL"}};
  }
  return Comparer(binder, a, b, options).compare();
}

}  // namespace pgwhet::verify
