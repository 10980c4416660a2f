#include "measure/rows/sample_keys.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "sql/facts/expressions.hpp"
#include "sql/facts/facts.hpp"
#include "sql/tree/build.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::measure {
namespace {

using sql::Expr;
using Table = const db::Table*;
using Column = std::pair<Table, int>;
using Columns = std::set<Column>;

constexpr double kSmallTable = 1000;
constexpr double kBigShare = 0.1;  // Of the biggest table's rows.
constexpr db::Oid kUuid = 2950;

// Equal values of two columns have equal hashes if this is the same for both. It is 0 if they have no hash we can use.
db::Oid hash_family(const sql::Column& column) {
  using namespace sql::type_oid;
  if (column.collation != nullptr && !column.collation->deterministic) {
    return 0;
  }
  switch (const db::Oid type = column.type->base->oid) {
    case kInt2:
    case kInt4:
    case kInt8:
      return kInt8;
    case kText:
    case kVarchar:
      return kText;
    case kBpchar:
    case kNumeric:
    case kDate:
    case kTimestamp:
    case kTimestampTz:
    case kUuid:
      return type;
    default:
      return 0;
  }
}

class Chooser {
 public:
  Chooser(const sql::Query& a, const sql::Query& b) {
    const std::set<Table> first = read(a);
    const std::set<Table> second = read(b);
    for (const auto& [table, scan] : scans_) {
      if (!first.contains(table) || !second.contains(table)) {
        whole_.insert(table);
      } else if (!whole_.contains(table)) {
        most_rows_ = std::max(most_rows_, table->estimated_rows);
      }
      for_each_reference([&, parent = table](Table child, const db::ForeignKey& key) {
        for (std::size_t i = 0; key.parent == parent->name && i < key.columns.size(); ++i) {
          unite(column_named(child, key.columns[i]), column_named(parent, key.parent_columns[i]));
        }
      });
    }
  }

  SampleKeys choose() && {
    while (const Columns* joined = best_class()) {
      for (const auto& [table, column] : *joined) {
        if (is_big(table) || !(whole_.contains(table) || is_small_or_filtered(table))) {
          keys_.try_emplace(table, column);
        }
      }
    }
    for (const auto& [table, scan] : scans_) {
      if (is_big(table)) {
        // Children can follow a parent that is sampled by the key they refer to.
        for_each_reference([&, parent = table](Table /*child*/, const db::ForeignKey& key) {
          if (key.parent == parent->name && key.parent_columns.size() == 1) {
            const Column referred = column_named(parent, key.parent_columns.front());
            if (hash_alike(referred, referred)) {
              keys_.insert(referred);
            }
          }
        });
        keys_.try_emplace(table, kRowPlace);
      }
    }
    for (bool changed = true; std::exchange(changed, false);) {
      for_each_reference([&](Table child, const db::ForeignKey& key) { changed = close(child, key) || changed; });
    }
    return std::move(keys_);
  }

 private:
  std::set<Table> read(const sql::Query& statement) {
    std::set<Table> tables;
    for (const sql::Relation* scan : scans_in(statement)) {
      tables.insert(scan->as<sql::TableScan>()->table);
      scans_.try_emplace(scan->as<sql::TableScan>()->table, scan);
    }
    const sql::Facts facts(statement);
    for (const sql::Query* block : sql::all_blocks(statement)) {
      for (const sql::FromItem& item : block->from) {
        note_whole_tables(item, false);
      }
      for (const Expr* condition : sql::row_conditions(*block)) {
        note_filter(facts, *condition);
      }
    }
    sql::for_each_expr(statement, [&](const Expr& expr) { note_join(facts, expr); });
    return tables;
  }

  // No condition can take a row out of one side of a full join.
  void note_whole_tables(const sql::FromItem& item, bool in_full_join) {
    using Kind = db::Table::Kind;
    if (const sql::Join* join = item.join()) {
      note_whole_tables(*join->left, in_full_join || join->kind == sql::Join::Kind::Full);
      note_whole_tables(*join->right, in_full_join || join->kind == sql::Join::Kind::Full);
    } else if (const auto* scan = item.relation()->as<sql::TableScan>()) {
      const Kind kind = scan->table->kind;
      if (in_full_join || (kind != Kind::Plain && kind != Kind::Partitioned && kind != Kind::MaterializedView)) {
        whole_.insert(scan->table);
      }
    }
  }

  void note_filter(const sql::Facts& facts, const Expr& condition) {
    if (sql::free_relations(condition).size() == 1 &&
        !sql::contains(condition, [](const Expr& part) { return part.is<sql::Subquery>(); })) {
      sql::for_each_expr(condition, [&](const Expr& part) { filtered_.merge(origins(facts, part)); });
    }
  }

  void note_join(const sql::Facts& facts, const Expr& expr) {
    const auto* subquery = expr.as<sql::Subquery>();
    Columns joined;
    if (sql::is_equality(expr)) {
      joined = origins(facts, expr.args.front());
      joined.merge(origins(facts, expr.args.back()));
    } else if (subquery != nullptr && !expr.args.empty() && expr.args.front().is<sql::Operation>()) {
      joined = origins(facts, expr.args.front().args.front());
      joined.merge(origins(facts, subquery->query->outputs.front().expr));
    }
    for (const Column& column : joined) {
      unite(*joined.begin(), column);
    }
  }

  // The table columns that an expression merely passes on.
  static Columns origins(const sql::Facts& facts, const Expr& expr) {
    Columns found;
    std::set<sql::ColumnId> seen;
    for (std::vector<const Expr*> pending{&expr}; !pending.empty();) {
      const auto* column = sql::without_implicit_casts(*pending.back()).as<sql::ColumnRef>();
      pending.pop_back();
      if (column == nullptr || column->id.index < 0 || !seen.insert(column->id).second) {
        continue;
      }
      if (const auto* scan = facts.relation(column->id.relation).as<sql::TableScan>()) {
        found.emplace(scan->table, column->id.index);
      }
      for (const sql::Facts::Definition& definition : facts.definitions(column->id)) {
        if (std::cmp_less(definition.output, definition.block->outputs.size())) {
          pending.push_back(&definition.expr());
        }
      }
    }
    return found;
  }

  [[nodiscard]] bool hash_alike(const Column& a, const Column& b) const {
    const auto family = [this](const Column& column) {
      return hash_family(scans_.at(column.first)->columns.at(column.second));
    };
    return family(a) != 0 && family(a) == family(b);
  }

  void unite(const Column& a, const Column& b) {
    if (!hash_alike(a, b)) {
      return;
    }
    Columns united{a, b};
    std::erase_if(classes_, [&](const Columns& each) {
      const bool overlaps = each.contains(a) || each.contains(b);
      if (overlaps) {
        united.insert(each.begin(), each.end());
      }
      return overlaps;
    });
    classes_.push_back(std::move(united));
  }

  [[nodiscard]] Column column_named(Table table, const std::string& name) const {
    const std::vector<std::string>& names = scans_.at(table)->as<sql::TableScan>()->column_names;
    return {table, static_cast<int>(std::ranges::find(names, name) - names.begin())};
  }

  void for_each_reference(const std::function<void(Table, const db::ForeignKey&)>& visit) const {
    for (const auto& [table, scan] : scans_) {
      for (const db::ForeignKey& key : table->foreign_keys) {
        visit(table, key);
      }
    }
  }

  [[nodiscard]] bool is_big(Table table) const {
    return !whole_.contains(table) && table->estimated_rows > 0 && table->estimated_rows >= kBigShare * most_rows_;
  }

  [[nodiscard]] bool is_small_or_filtered(Table table) const {
    return table->estimated_rows < kSmallTable ||
           std::ranges::find(filtered_, table, &Column::first) != filtered_.end();
  }

  // The joined columns that cover the most rows of big tables with no key yet. Of those, it prefers the ones that are
  // likely to have many values: not filtered, and not joined to a small or filtered table. Null if none is of use.
  [[nodiscard]] const Columns* best_class() const {
    const Columns* best = nullptr;
    std::tuple<bool, double> best_score{false, 0};
    for (const Columns& joined : classes_) {
      std::set<Table> gained;
      bool is_fine = true;
      for (const Column& column : joined) {
        if (is_big(column.first) && !keys_.contains(column.first)) {
          gained.insert(column.first);
        }
        is_fine =
            is_fine && !filtered_.contains(column) && (is_big(column.first) || !is_small_or_filtered(column.first));
      }
      std::tuple<bool, double> score{is_fine, 0};
      for (const Table table : gained) {
        std::get<double>(score) += table->estimated_rows;
      }
      // A coarse key is worth its while only to keep a join between big tables.
      if (gained.size() >= (is_fine ? 1U : 2U) && score > best_score) {
        best = &joined;
        best_score = score;
      }
    }
    return best;
  }

  // Makes one foreign key hold in the sample: the child follows its parent, or else the parent stays whole. Says
  // whether that changed anything.
  bool close(Table child, const db::ForeignKey& key) {
    const auto sampled = std::ranges::find_if(keys_, [&](const auto& each) { return each.first->name == key.parent; });
    if (sampled == keys_.end()) {
      return false;
    }
    const Column parent = *sampled;
    for (std::size_t i = 0; i < key.columns.size() && !whole_.contains(child); ++i) {
      const Column own = column_named(child, key.columns[i]);
      if (column_named(parent.first, key.parent_columns[i]) == parent && hash_alike(own, parent)) {
        if (const auto [entry, is_new] = keys_.insert(own); entry->second == own.second) {
          return is_new;
        }
      }
    }
    keys_.erase(parent.first);
    whole_.insert(parent.first);
    return true;
  }

  std::map<Table, const sql::Relation*> scans_;
  std::set<Table> whole_;
  Columns filtered_;
  std::vector<Columns> classes_;  // Of columns that are joined with each other.
  double most_rows_ = 0;
  SampleKeys keys_;
};

}  // namespace

SampleKeys choose_sample_keys(const sql::Query& a, const sql::Query& b) { return Chooser(a, b).choose(); }

std::vector<const sql::Relation*> scans_in(const sql::Query& statement) {
  std::vector<const sql::Relation*> scans;
  for (const sql::Query* block : sql::all_blocks(statement)) {
    for (const sql::Relation* relation : sql::relations_of(*block)) {
      if (relation->as<sql::TableScan>() != nullptr) {
        scans.push_back(relation);
      }
    }
  }
  return scans;
}

}  // namespace pgwhet::measure
