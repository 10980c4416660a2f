#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rewrite/rule.hpp"
#include "rewrite/sharing/consumers.hpp"

// Making a query leave out, as early as it can, rows of its result that nobody wants.
namespace pgwhet::rewrite::sharing {

// The branches of nested UNIONs, or else the query itself.
std::vector<const sql::Query*> union_leaves(const sql::Query& query);

// Whether the constants that a leaf outputs show that none of its rows passes these filters on kScanned.
bool is_ruled_out(const sql::Query& leaf, const Conjunction& filters);

// Whether a leaf's output becomes a column of the UNION with no conversion.
bool arrives_unchanged(const sql::Expr& output, const sql::Expr& column);

// The result keeps every row that meets one of the wanted conjunctions of filters on kScanned, and gains no row.
class Restriction {
 public:
  Restriction(const sql::Query& query, const std::vector<Conjunction>& wanted, Subject& subject);

  [[nodiscard]] bool changes_anything() const;

  // Equal for two restrictions of one query that make the same of it.
  [[nodiscard]] std::string signature() const;

  // Adds the sources of the filters that every row which is left will meet. To be asked before any edit.
  void add_enforced(const std::vector<Filter>& filters, std::set<const sql::Expr*>& sources) const;

  // To the query, or to a copy with the same ids.
  void apply(sql::Query& query) const;

 private:
  struct Part {
    const sql::Query* leaf = nullptr;
    bool ruled_out = false;
    bool dropped = false;
    Conjunction added;
  };

  [[nodiscard]] std::optional<sql::Expr> as_row_condition(const sql::Query& leaf, const sql::Expr& filter) const;
  [[nodiscard]] Part restrict_leaf(const sql::Query& leaf, const std::vector<Conjunction>& wanted) const;
  [[nodiscard]] bool enforces(const Part& part, const sql::Expr& filter) const;
  void choose_branches_to_drop(const sql::Query& query);

  Subject* subject_;
  std::vector<Part> parts_;
};

}  // namespace pgwhet::rewrite::sharing
