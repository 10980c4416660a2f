// Below the top, a query leaves no choice to the server: a LIMIT has a total order, and no float is summed. Two
// results then differ only if the queries do.

#include "fuzz/grammar.hpp"

namespace pgwhet::fuzz {
namespace {

using Grammar = std::map<std::string, Productions>;

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long productions span lines.
Grammar expressions() {
  return {
      {"x",
       {.flat = {"{col}", "{col}", "{col}", "{col}", "{const}"},
        .nested = {"{op}", "{op}", "{op}", "{scalar}", "{scalar}", "[coalesce;nullif;greatest;least]({x}, {x})",
                   "CASE WHEN {cond} THEN {x} [;ELSE {x} ]END", "CASE {int.col} WHEN {int.const} THEN {x} ELSE {x} END",
                   "[coalesce({col1}, {x1});CASE WHEN {col1} IS [NOT NULL;NULL] THEN {col1} ELSE {x1} END]"},
        .percent_nested = 25}},
      {"stand_in", {{"CASE WHEN {int.col} > 1 THEN {const} END"}}},  // For a column of a family that is not in scope.
      {"const.int", {{"[0;1;2;3;(-1)]"}}},
      {"const.num", {{"[0.0;1.0;1.00;1.5;2.25]", "[0.5;1.0;'NaN'::numeric]"}}},
      {"const.float", {{"[0;1;1.5;'NaN']::float8"}}},
      {"const.text", {{"['a';'a ';'A';'b';'']"}}},
      {"const.time", {{"[date '2024-01-01';date '2024-01-02';timestamp '2024-01-01';timestamp '2024-01-01 12:00']"}}},
      {"const.bool", {{"[true;false]"}}},
      {"op.int",
       {{"({x} [+;-;*] {x})", "({col} [/;%] [2;3])", "({x} [/;%] nullif({col}, 0))", "$1::int", "length({text.x})",
         "CASE WHEN {col1} [<>;>] 0 THEN 6 / {col1} END",
         "CASE WHEN {text.col1} IN ('1', '2') THEN {text.col1}::int END",
         "(SELECT [max({col1 p}) FROM {P};{col1 p} FROM {P} ORDER BY 1 DESC [NULLS LAST ;]LIMIT 1])"}}},
      {"op.num",
       {{"({x} [+;-;*] {x})", "({x} / nullif({col}, 0))", "{int.x}::[numeric;numeric(30, 1)]", "[round;abs]({x})",
         "[{col1};({col1} + 0);({col1} * 1);({col1} * 1.0);({col1} - {col2} + {col2})]"}}},
      {"op.float", {{"({col} [+;-] {const})", "{int.x}::float8", "[{col1};({col1} + 0);(- {col1})]"}}},
      {"op.text", {{"({x} || {x})", "[lower;upper;rtrim]({x})", "{int.x}::text", "{col}::[text;varchar(1);char(2)]"}}},
      {"op.time", {{"{col}::[date;timestamp]", "date_trunc(['day';'month'], {col}::timestamp)"}}},
      {"op.bool", {{"({cond})"}}},
      {"scalar",
       {{"(SELECT {agg p} FROM {P} WHERE {int.col p} = {int.col}[; AND {cond p}])",
         "(SELECT {agg p} FROM {P} WHERE {int.col} [=;<] {int.col p})",
         "(SELECT coalesce({agg p}, {const}) FROM {P} WHERE {col p} = {col} AND {int.col p} = {int.col})"}}},
      {"agg", {{"[min;max]({x})"}}},
      {"agg.int",
       {{"count([*;{any.col}])", "count([;DISTINCT ]{any.col})", "[sum;min;max;count]({x})", "sum([;DISTINCT ]{col})",
         "[count(*) FILTER (WHERE {cond1});count(CASE WHEN {cond1} THEN 1 END);sum(CASE WHEN {cond1} THEN 1 ELSE 0 "
         "END)]"}}},
      {"agg.num", {{"[sum;avg;min;max]({x})", "[avg({int.col1});(sum({int.col1})::numeric / count([*;{int.col1}]))]"}}},
      {"agg.bool", {{"[bool_and;bool_or]({x})"}}},
  };
}

Grammar conditions() {
  return {
      {"cond",
       {.flat = {"{any.test}"},
        .nested = {"({cond} [AND;OR] {cond})", "({cond}[; AND {cond}])", "{any.probe}", "{any.probe}", "{any.probe}",
                   "{any.probe}", "{any.probe}", "[NOT ({cond1});({cond1}) IS NOT TRUE;({cond1}) IS FALSE]",
                   "[NOT ({cond1} AND {cond2});(NOT ({cond1}) [OR;AND] NOT ({cond2}))]"},
        .percent_nested = 60}},
      {"cmp", {{"[=;<>;<;<=;>;>=]", "[<;<=]", "[>;>=]"}}},
      {"test",
       {{"{col} {cmp} {x}", "{col} {cmp} {const}", "{col} IS [NULL;NOT NULL]", "{col} [=;IS NOT DISTINCT FROM] {col}",
         "{col} [IN;NOT IN] ({const}, {const}[;, NULL])", "[{col1} = {col1};{col1} IS NOT NULL;true]",
         "[{col1} BETWEEN {const1} AND {const2};({col1} [>=;>] {const1} AND {col1} <= {const2})]",
         "[{int.col1} > 1;{int.col1} >= 2;{int.col1} > 1.5]", "({col}, {int.col}) {cmp} ({col}, {int.const})",
         "{text.col} [LIKE;NOT LIKE] ['a%';'a']", "{int.col} [NOT ;]BETWEEN $1::int AND $2::int"}}},
      {"probe",
       {{"{x} NOT IN (SELECT {x p} FROM {P}[; WHERE {cond p^}])", "{col} {cmp} {scalar}", "{col} {cmp} {scalar}",
         "{scalar} {cmp} {const}", "({int.col}, {col}) [NOT IN;IN] (SELECT {int.col p}, {col p} FROM {P})",
         "[{col1} NOT IN (SELECT {col2 p} FROM {P});{col1} <> ALL (SELECT {col2 p} FROM {P});"
         "NOT EXISTS (SELECT FROM {P} WHERE {col2 p} = {col1}[; OR {col2 p} IS NULL][; OR {col1} IS NULL])]",
         "[{col1} IN (SELECT {col2 p} FROM {P});EXISTS (SELECT FROM {P} WHERE {col2 p} = {col1});"
         "(SELECT count(*) FROM {P} WHERE {col2 p} = {col1}) [>;>=] [0;1]]",
         "{col} {cmp} [ANY;ALL] (SELECT {x p} FROM {P} WHERE {cond p^})", "[;NOT ]EXISTS ({query})",
         "{int.col1} > [[ANY;ALL] (SELECT {int.col2 p} FROM {P});(SELECT [min;max]({int.col2 p}) FROM {P})]"}}},
  };
}

Grammar queries() {
  return {
      {"statement",
       {{"{query}", "{query}", "{query}", "WITH {cte} {rejoined}", "{block} ORDER BY 3 {way}[;, 1 {way}]",
         "{block} ORDER BY 1 {way} {cut}"}}},
      {"query",
       {.flat = {"{block}", "{block}", "{block}", "{block}", "{regrouped}", "{rejoined}", "{refiltered}",
                 "{block} ORDER BY {total} {cut}",
                 "SELECT [DISTINCT ON (1);DISTINCT ON (1, 2)] {out p} FROM {P} ORDER BY {total}"},
        .nested = {"WITH {cte} {block}", "WITH {cte} {block}", "WITH {cte} {rejoined}", "WITH {cte}, {cte} {block}",
                   "({query}) {setop} ({query})", "({query}) {setop} ({query}) {setop} ({query})"},
        .percent_nested = 40}},
      {"materialized", {{"[;MATERIALIZED ;NOT MATERIALIZED ]"}}},
      {"setop", {{"[UNION;INTERSECT;EXCEPT][; ALL]"}}},
      {"way", {{"[ASC;DESC]", "[ASC;DESC] NULLS [FIRST;LAST]"}}},
      {"total", {{"1 {way}, 2 {way}, 3"}}},
      {"cut", {{"LIMIT [1;2;3]", "LIMIT [0;1;2] OFFSET [0;1]", "FETCH FIRST [1;2] ROWS [ONLY;WITH TIES]"}}},
      {"join", {{"[JOIN;LEFT JOIN]", "[JOIN;LEFT JOIN;RIGHT JOIN;FULL JOIN]"}}},
      {"out", {{"{int.col} AS k, {int.x} AS v, {x} AS x"}}},
      {"block",
       {{"SELECT {out p} FROM {P} WHERE {cond p^}", "SELECT {out p} FROM {P} WHERE {cond p^} AND {any.probe p}",
         "SELECT [DISTINCT;ALL] {out p} FROM {P}[; WHERE {cond p^}]",
         "SELECT {out pq} FROM {P} {join} {Q} ON {int.col p} = {int.col q} WHERE {cond pq^}",
         "SELECT {out pq} FROM {P} {join} {Q} ON {int.col p} = {int.col q} [AND;WHERE] {cond pq}",
         "SELECT {out pq} FROM {P}, {Q} WHERE {col p} {cmp} {col q} AND {cond pq^}",
         "SELECT k, {int.x pq} AS v, {x pq} AS x FROM {P} {join} {Q} USING (k)",
         "SELECT {out pl} FROM {P} [JOIN;LEFT JOIN] LATERAL {L} ON [true;{cond pl}]",
         "SELECT {p}.k, 6 / {p}.v AS v, {x p} AS x FROM {P} WHERE {p}.v [<>;>] 0",
         "SELECT {int.agg p} AS k, {int.agg p} AS v, {agg p} AS x FROM {P} WHERE {cond p^}",
         "SELECT {int.col1 p} AS k, {int.agg p} AS v, {agg p} AS x FROM {P} WHERE {cond p^} "
         "GROUP BY {int.col1 p}[;, {any.col p}][; HAVING {int.agg p} {cmp} {int.const}]",
         "SELECT {p}.k, (SELECT {int.agg q} FROM {Q} WHERE {int.col q} = {p}.k) AS v, {agg p} AS x FROM {P} "
         "GROUP BY {p}.k",
         "SELECT {p}.k, [{int.agg p};grouping({p}.k)] AS v, {col1 p} AS x FROM {P} GROUP BY [{p}.k, {col1 p};"
         "[ROLLUP;CUBE;GROUPING SETS] ({p}.k, {col1 p})][; HAVING {col1 p} NOT IN (SELECT {col q} FROM {Q})]",
         "SELECT {p}.k, [rank();dense_rank();count(*);[sum;min]({p}.v)] OVER ([;PARTITION BY {any.col p} ]"
         "ORDER BY {any.col p} {way}[; GROUPS 1 PRECEDING]) AS v, {x p} AS x FROM {P} WHERE {cond p^}",
         "SELECT {p}.k, [row_number();rank();lag({p}.k)] OVER (ORDER BY {p}.k {way}, {col1 p}) AS v, {col1 p} AS x "
         "FROM {P}"}}},
  };
}

// Pairs of forms that are the same, or would be given a key, a NOT NULL or another join.
Grammar restructurings() {
  return {
      {"refiltered",
       {{"SELECT {out pq} FROM [{P} {join1} {Q} ON {p}.k = {q}.k [AND;WHERE] {cond1 q};"
         "{P} {join1} (SELECT * FROM {Q} WHERE {cond1 q}) {q} ON {p}.k = {q}.k]",
         "SELECT {out1 p} FROM {P} WHERE [{cond1 p} OR {cond2 p};{cond1 p} UNION[; ALL] SELECT {out1 p} FROM {P} "
         "WHERE {cond2 p}[; AND NOT ({cond1 p}); AND ({cond1 p}) IS NOT TRUE]]",
         "SELECT [DISTINCT;ALL] {out1 p} FROM {P} WHERE {cond1 p} [AND [;NOT ]({cond2 p});"
         "{setop} SELECT {out1 p} FROM {P} WHERE {cond2 p}]",
         "SELECT k, v, x FROM (SELECT {p}.k, count(*) OVER (PARTITION BY {p}.[k;v]) AS v, {col p} AS x FROM {P}"
         "[) s WHERE k {cmp1} 1; WHERE {p}.k {cmp1} 1) s]",
         "SELECT k, v, x FROM (SELECT {p}.k, {p}.v, {col p} AS x FROM {P}"
         "[ ORDER BY {total1} {cut1}) s WHERE k > 1; WHERE {p}.k > 1 ORDER BY {total1} {cut1}) s]"}}},
      {"rejoined",
       {{"SELECT [DISTINCT;ALL] {out p} FROM {P} [{join} {Q} ON {int.col1 p} = {int.col2 q};;"
         "WHERE {int.col1 p} IN (SELECT {int.col2 q} FROM {Q});WHERE {int.col1 p} IS NOT NULL]",
         "SELECT {out p} FROM {P} [LEFT JOIN {Q} ON {col1 p} = {col2 q} WHERE [{col2 q};{any.col q}] IS NULL;"
         "WHERE NOT EXISTS (SELECT FROM {Q} WHERE {col1 p} = {col2 q})]",
         "SELECT {out pqr} FROM [{P} {join1} {Q} ON {p}.k = {q}.k {join2} {R} ON {q}.v = {r}.k;"
         "{P} {join1} ({Q} {join2} {R} ON {q}.v = {r}.k) ON {p}.k = {q}.k]",
         "SELECT {p}.k, {p}.v, [(SELECT {agg1 q} FROM {Q} WHERE {q}.k = {p}.v) AS x FROM {P};g.x FROM {P} "
         "[JOIN;LEFT JOIN] (SELECT {q}.k, {agg1 q} AS x FROM {Q} GROUP BY {q}.k) g ON g.k = {p}.v]"}}},
      {"regrouped",
       {{"SELECT [DISTINCT {p}.k, {p}.v, {col1 p} AS x FROM {P};{p}.k, {p}.v, {col1 p} AS x FROM {P}"
         "[; GROUP BY 1, 2, 3]]",
         "SELECT {p}.k, {int.agg p} AS v, {agg p} AS x FROM {P} [WHERE {p}.k {cmp1} 1 GROUP BY [;ROLLUP ]({p}.k);"
         "GROUP BY [;ROLLUP ]({p}.k) HAVING {p}.k {cmp1} 1]",
         "SELECT {p}.k, [[sum;count]({q}.v)::numeric AS v, {agg1 p} AS x FROM {P} {join1} {Q};"
         "sum({q}.v)::numeric AS v, {agg1 p} AS x FROM {P} {join1} "
         "(SELECT {q}.k, [sum;count]({q}.v) AS v FROM {Q} GROUP BY {q}.k) {q}] ON {p}.v = {q}.k GROUP BY {p}.k",
         "SELECT [count(*)::numeric AS k, min({p}.v) AS v, {agg1 p} AS x FROM {P};[sum(k);coalesce(sum(k), 0)] AS k, "
         "[min;max](v) AS v, (SELECT {agg1 p} FROM {P}) AS x "
         "FROM (SELECT count(*) AS k, min({p}.v) AS v FROM {P} GROUP BY {any.col p}) g]",
         "SELECT {p}.k, [count(DISTINCT {p}.v) AS v, {const1} AS x FROM {P};count([*;{p}.v]) AS v, {const1} AS x "
         "FROM (SELECT DISTINCT {p}.k, {p}.v FROM {P}) {p}] GROUP BY {p}.k"}}},
  };
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

const Grammar& grammar() {
  static const Grammar kGrammar = [] {
    Grammar all = expressions();
    all.merge(conditions());
    all.merge(queries());
    all.merge(restructurings());
    return all;
  }();
  return kGrammar;
}

}  // namespace pgwhet::fuzz
