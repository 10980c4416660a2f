#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// The queries that the generator can write. A production is SQL with these marks:
//
//   [a;b;c]    A site. The query has one alternative, and a mutant may have another.
//   {name}     A production of that name, from "name.FAMILY" if the grammar has it for the current family of types.
//   {int.name} The same for another family. `any` is that of some column in scope.
//   {name pq^} The same with only the columns of p and q in scope, and with `^` also those that were in scope.
//   {name1}    With a digit, equal marks in one production get equal text.
//   {P} {p}    A table, view, CTE or derived table with its alias; the alias alone. Also Q and R, and L, which is a
//              derived table that may refer to p. Each has the integer columns k and v, and x of any family.
//   {T} {t}    A stored table, with the integer columns id, k and v, x, y and z of any family, d of a time type and j
//              of jsonb. Also U, and S, which is T's table again. C and D are tables whose k often has a foreign key to
//              the id of A. Any key, NOT NULL, CHECK and index is there in some schemas and missing in others.
//   {col}      A column in scope.
//   {cte}      Declares a CTE, which the rest of the production is likely to use.
namespace pgwhet::fuzz {

struct Productions {
  std::vector<std::string_view> flat;  // One that is listed twice is twice as likely.
  std::vector<std::string_view> nested;
  int percent_nested = 0;  // At the top. It falls with each level of nesting.
};

const std::map<std::string, Productions>& grammar();

}  // namespace pgwhet::fuzz
