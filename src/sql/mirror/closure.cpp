#include "sql/mirror/closure.hpp"

#include <algorithm>

#include "db/error.hpp"

namespace pgwhet::sql {
namespace {

using db::ObjectKind;
using db::Oid;
using db::Oids;

class Reader {
 public:
  Reader(const db::Catalog& target, const Known& known, const ViewReader& read_view)
      : target_(&target), known_(&known), read_view_(&read_view) {}

  Closure read(const Names& names) && {
    closure_.has_builtin_casts = known_->names.empty();
    want_names(names);
    read_attachments(closure_.has_builtin_casts);
    while (!wanted_names_.empty() || !wanted_.empty() || !new_types_.empty()) {
      read_names();
      read_relations();
      read_operators();
      read_functions();
      read_types();
      if (wanted_.empty()) {
        read_attachments(false);
      }
    }
    closure_.collations = target_->collations(collations_);
    read_extensions();
    return std::move(closure_);
  }

 private:
  void want_names(const Names& names) {
    for (const db::ObjectName& name : names) {
      if (!known_->names.contains(name) && closure_.names.try_emplace(name).second) {
        wanted_names_.push_back(name);
      }
    }
  }

  bool is_new(ObjectKind kind, Oid oid) {
    const bool is_fixed = oid < db::kFirstVariableOid && (kind == ObjectKind::Type || kind == ObjectKind::Collation);
    return oid != 0 && !is_fixed && !known_->objects.contains({kind, oid}) &&
           closure_.objects.insert({kind, oid}).second;
  }

  void want(ObjectKind kind, Oid oid) {
    if (!is_new(kind, oid)) {
      return;
    }
    if (kind == ObjectKind::Collation) {
      collations_.push_back(oid);
    } else if (kind == ObjectKind::Relation || kind == ObjectKind::Type || kind == ObjectKind::Function ||
               kind == ObjectKind::Operator) {
      wanted_[kind].push_back(oid);
    }
    if (kind == ObjectKind::Type) {
      new_types_.push_back(oid);
    }
  }

  void want_types(const Oids& types) {
    for (const Oid type : types) {
      want(ObjectKind::Type, type);
    }
  }

  // For a type that is created along with something else, and needs no definition of its own.
  void include_type(Oid type) {
    if (is_new(ObjectKind::Type, type)) {
      new_types_.push_back(type);
    }
  }

  Oids take(ObjectKind kind) {
    auto entry = wanted_.extract(kind);
    return entry ? std::move(entry.mapped()) : Oids();
  }

  void read_names() {
    const std::vector<db::ObjectName> names = std::exchange(wanted_names_, {});
    const std::vector<Oids> found = target_->find(names);
    for (std::size_t i = 0; i < names.size(); ++i) {
      closure_.names[names[i]] = found[i];
      for (const Oid oid : found[i]) {
        want(names[i].kind, oid);
      }
    }
  }

  void read_relations() {
    Oids views;
    for (db::RelationDefinition& relation : target_->relations(take(ObjectKind::Relation))) {
      include_type(relation.row_type);
      include_type(relation.row_array_type);
      want_types(types_needed(relation));
      for (const db::ColumnDefinition& column : relation.columns) {
        want(ObjectKind::Collation, column.collation);
      }
      for (const Oid parent : relation.parents) {
        want(ObjectKind::Relation, parent);
      }
      if (relation.kind == 'v' && relation.oid >= db::kFirstUserOid) {
        views.push_back(relation.oid);
      }
      closure_.relations.push_back(std::move(relation));
    }
    read_views(views);
  }

  void read_views(const Oids& views) {
    try {
      for (auto& [oid, query] : target_->view_queries(views)) {
        want_names((*read_view_)(query));
        std::ranges::find(closure_.relations, oid, &db::RelationDefinition::oid)->view_sql = std::move(query);
      }
    } catch (const db::ServerError&) {
      // One of their tables is locked. Tables stand in for these views, and bind as well.
      return;
    }
  }

  void read_types() {
    for (db::TypeDefinition& type : target_->types(take(ObjectKind::Type))) {
      include_type(type.array);
      want_types({type.owner_type, type.base});
      want(ObjectKind::Relation, type.relation);
      want(ObjectKind::Collation, type.collation);
      closure_.types.push_back(std::move(type));
    }
  }

  void read_functions() {
    for (db::FunctionDefinition& function : target_->functions(take(ObjectKind::Function))) {
      want_types(types_needed(function));
      closure_.functions.push_back(std::move(function));
    }
  }

  void read_operators() {
    for (db::OperatorDefinition& op : target_->operators(take(ObjectKind::Operator))) {
      want_types({op.left, op.right, op.result});
      want(ObjectKind::Function, op.function);
      closure_.operators.push_back(std::move(op));
    }
  }

  // Casts and operator classes apply without being named.
  void read_attachments(bool builtin) {
    const Oids types = std::exchange(new_types_, {});
    for (const db::CastDefinition& cast : target_->casts(types, builtin)) {
      want_types({cast.source, cast.target});
      if (cast.function >= db::kFirstVariableOid) {
        want(ObjectKind::Function, cast.function);
      }
      closure_.casts.push_back(cast);
    }
    for (db::FamilyMember& member : target_->family_members(types, builtin)) {
      want_types({member.right});
      want(member.kind == db::FamilyMember::Kind::Operator ? ObjectKind::Operator : ObjectKind::Function,
           member.object);
      closure_.family_members.push_back(std::move(member));
    }
  }

  void read_extensions() {
    Oids objects;
    for (const auto& [kind, oid] : closure_.objects) {
      if (oid >= db::kFirstUserOid && kind != ObjectKind::Schema) {
        objects.push_back(oid);
      }
    }
    closure_.extensions = target_->extensions(objects);
  }

  const db::Catalog* target_;
  const Known* known_;
  const ViewReader* read_view_;
  Closure closure_;
  std::vector<db::ObjectName> wanted_names_;
  std::map<ObjectKind, Oids> wanted_;
  Oids collations_;
  Oids new_types_;  // Their casts and operator classes are yet to be read.
};

// 0 for the kinds of expression that do not record it.
Oid expression_type(Node expression) {
  for (const char* field : {"consttype", "funcresulttype", "opresulttype", "resulttype", "array_typeid", "row_typeid",
                            "casetype", "coalescetype", "minmaxtype"}) {
    if (const Node type = expression[field]) {
      return type.oid();
    }
  }
  return 0;
}

}  // namespace

Closure read_closure(const db::Catalog& target, const Names& names, const Known& known, const ViewReader& read_view) {
  return Reader(target, known, read_view).read(names);
}

Oids types_needed(const db::RelationDefinition& relation) {
  Oids types = {relation.of_type};
  for (const db::ColumnDefinition& column : relation.columns) {
    types.push_back(column.type);
  }
  return types;
}

Oids types_needed(const db::FunctionDefinition& function) {
  Oids types = default_types(function);
  types.insert(types.end(), {function.result, function.variadic});
  types.insert(types.end(), function.arguments.begin(), function.arguments.end());
  types.insert(types.end(), function.all_arguments.begin(), function.all_arguments.end());
  return types;
}

Oids default_types(const db::FunctionDefinition& function) {
  if (function.default_count == 0) {
    return {};
  }
  Oids types(function.arguments.end() - function.default_count, function.arguments.end());
  const NodeTree defaults(function.defaults);
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (const Oid actual = expression_type(defaults.root().at(i)); actual != 0) {
      types[i] = actual;
    }
  }
  return types;
}

}  // namespace pgwhet::sql
