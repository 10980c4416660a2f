#include "verify/translate/shared_parts.hpp"

#include <algorithm>
#include <functional>

#include "sql/facts/facts.hpp"
#include "sql/tree/compare.hpp"
#include "sql/tree/walk.hpp"

namespace pgwhet::verify {

using namespace sql;

namespace {

constexpr unsigned kBothSides = 3;
constexpr std::size_t kMostBlocks = 400;  // Each is copied, so the work grows with the square of the nesting.
constexpr std::uint32_t kFirstStandInId = 1U << 30U;

}  // namespace

SharedParts::SharedParts(const Query& a, const Query& b) {
  add(a, 1);
  add(b, 2);
}

void SharedParts::add(const Query& statement, unsigned side) {
  const std::vector<const Query*> blocks = all_blocks(statement);
  if (blocks.size() > kMostBlocks) {
    return;
  }
  const Facts facts(statement);
  std::map<RelationId, const Cte*> ctes;
  for (const Query* block : blocks) {
    for (const Cte& cte : block->ctes) {
      ctes[cte.id] = &cte;
    }
  }

  // A scan of an outer CTE is known by what that CTE is, since ids differ between statements. Gives 0 for no number.
  std::set<const Query*> visited;
  const std::function<int(const Query&)> number_of = [&](const Query& block) {
    if (!visited.insert(&block).second || !free_relations(block).empty()) {
      return parts_.contains(&block) ? parts_.at(&block).number : 0;
    }
    Query copy = block;
    std::set<RelationId> inner;
    for (Query* each : all_blocks(copy)) {
      for (const Cte& cte : each->ctes) {
        inner.insert(cte.id);
      }
      for (Relation* relation : relations_of(*each)) {
        auto* scan = relation->as<CteScan>();
        if (scan == nullptr || inner.contains(scan->cte)) {
          continue;
        }
        const Query& source = *ctes.at(scan->cte)->query;
        const int number = &source == &block ? -1 : number_of(source);
        if (number == 0 || ctes.at(scan->cte)->search_and_cycle || (number > 0 && !parts_.at(&source).repeatable)) {
          return 0;
        }
        scan->cte = RelationId{kFirstStandInId + static_cast<std::uint32_t>(number + 1)};
      }
    }
    for (Output& output : copy.outputs) {
      output.name.clear();
    }
    const int number = numbers_.try_emplace(canonical_form(copy), static_cast<int>(numbers_.size()) + 1).first->second;
    parts_[&block] = {.number = number, .repeatable = facts.is_repeatable(block).has_value()};
    sides_[number] |= side;
    return number;
  };
  for (const Query* block : blocks) {
    if (block != &statement) {
      number_of(*block);
    }
  }
}

std::optional<std::string> SharedParts::name_of(const Query& part) const {
  const auto found = parts_.find(&part);
  if (found == parts_.end() || sides_.at(found->second.number) != kBothSides) {
    return std::nullopt;
  }
  return "shared part " + std::to_string(found->second.number);
}

bool SharedParts::empty() const {
  return std::ranges::none_of(sides_, [](const auto& each) { return each.second == kBothSides; });
}

}  // namespace pgwhet::verify
