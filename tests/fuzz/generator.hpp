#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Schemas and well-typed queries, each a function of its seed alone.
namespace pgwhet::fuzz {

struct Column {
  std::string name;
  std::string family;  // Of types that compare with one another: int, num, float, text, time or bool.
};

struct Relation {
  std::string name;
  std::vector<Column> columns;
};

struct Schema {
  std::vector<std::string> statements;
  std::vector<Relation> relations;
};

Schema generate_schema(std::uint64_t seed);

struct Case {
  std::string query;
  std::vector<std::string> mutants;  // Each has a slip or two, or is restructured. Some still mean the same.
};

// With a rule's name, the query has one of that rule's shapes.
Case generate_case(const Schema& schema, std::uint64_t seed, const std::string& rule = "");

}  // namespace pgwhet::fuzz
