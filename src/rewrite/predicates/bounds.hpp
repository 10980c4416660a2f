#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewrite/predicates/filters.hpp"

// Bounds on a column that are computed from a value, and cannot overflow whatever that value is.
namespace pgwhet::rewrite::predicates {

bool is_moment(const sql::Expr& expr);  // date, timestamp or timestamptz

// Whether it is an integer or interval constant of under a thousand of each unit.
bool is_small_amount(const sql::Expr& expr);

// Whether it is a literal or the current time, give or take small amounts, and so finite and far from overflow.
bool is_ordinary_moment(const sql::Expr& expr);

// Patterns for the composer, in which {0} is the column and {1} a value.
struct TimeRange {
  std::string start;
  std::string end;    // Beyond the range, unless `closed`.
  std::string guard;  // If there is one, the range has no ends where it does not hold.
  bool closed = false;
};

// For a moment {1}: nothing if it is ordinary, and else a guard that it is.
std::string guard_for_moment(const sql::Expr& value);

// A pattern for so many days later.
std::string days_later(const std::string& pattern, int days, bool is_date);

// The ends of the range that a comparison sets.
std::optional<sql::Expr> within(Subject& subject, sql::Comparison how, const TimeRange& range,
                                const std::vector<sql::Expr>& arguments);

// An integer column against a numeric value, or against a float8 if the column is no bigint, as a test of integers.
Improved compare_as_integers(Subject& subject, const sql::Expr& column, sql::Comparison how, const sql::Expr& value);

// A pattern for a number's value as a bigint, which is NULL if the column's type has no such value.
std::string whole_number(const std::string& number, const sql::Expr& column);

}  // namespace pgwhet::rewrite::predicates
