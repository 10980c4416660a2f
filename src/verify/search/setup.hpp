#pragma once

#include <string>
#include <vector>

#include "verify/search/schema.hpp"

// Makes tables accept exactly the rows that their enforced constraints allow.
namespace pgwhet::verify::search {

// Whether every row obeys it at every moment.
inline bool is_enforced(const db::StoredConstraint& constraint) {
  return !constraint.deferrable && !constraint.unvalidated;
}

// These two throw CannotRun where the mirror has only a stand-in.
void require_real_view(sql::Mirror& mirror, const db::Table& view);
void copy_tables(sql::Binder& binder, const Schema& schema, const std::vector<const sql::Query*>& trees,
                 const Deadline& deadline);

// Statements for the mirror's copies, which lack most constraints, and for a loaded schema, which has them all.
std::vector<std::string> constrain_copies(const Schema& schema, const std::vector<db::DomainCheck>& domain_checks);
std::vector<std::string> loosen_originals(const Schema& schema);

std::string drop_constraint(const Table& table, const db::StoredConstraint& constraint);

}  // namespace pgwhet::verify::search
